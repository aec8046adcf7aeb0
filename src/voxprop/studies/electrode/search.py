"""The electrode paper's search: random trials, fANOVA, and then TPE on what matters most."""

from collections.abc import Callable, Sequence
from typing import Any

import optuna
from optuna.importance import FanovaImportanceEvaluator, get_param_importances
from optuna.trial import FrozenTrial

from voxprop.errors import InputError
from voxprop.pipeline.search import trials as search

Space = dict[str, dict[str, Any]]
_BEST_SHARE = 0.2
_TPE_START = 10


def run(
    name: str,
    space: Space,
    objective: Callable[[dict[str, Any]], float],
    progress: Callable[[], object],
    *,
    count: int,
    maximise: bool,
    random_trials: int,
    seed: int,
    once: Sequence[str],
    later: Sequence[str],
    refined: int,
) -> dict[str, Any]:
    """All `trials` and the `importances`.

    The first phase draws every setting at random, but for the `later` ones. The second starts from
    the best of it. It searches the `later` settings and the `refined` most important others, within
    the ranges of the best fifth of the trials. Settings named in `once` stay as they were found.
    """
    if unknown := sorted({*once, *later} - set(space)):
        raise InputError(f"the search names {unknown[0]}, which has no range; give it one")
    if not 2 <= random_trials < count:
        raise InputError("two phases need at least two random_trials, and more trials than those")
    rows = []

    def phase(title: str, ranges: Space, fixed: dict, **options: Any) -> list[FrozenTrial]:
        done: list[FrozenTrial] = []
        for trial in search.trials(
            f"{name}-{title}",
            ranges,
            objective,
            fixed={key: value for key, value in fixed.items() if key not in ranges},
            maximise=maximise,
            seed=seed,
            **options,
        ):
            settings, value = dict(sorted((fixed | trial.params).items())), trial.values[0]
            rows.append({"settings": settings, "value": value, "phase": title})
            done.append(trial)
            progress()
        done.sort(key=lambda trial: trial.values[0], reverse=maximise)
        return done

    fixed = {key: space[key]["default"] for key in later}
    broad = {key: span for key, span in space.items() if key not in later}
    first = phase("random", broad, fixed, count=random_trials, random_trials=count, planned=[])
    importances = importance(first, seed)
    chosen = [key for key in importances if key not in once][:refined]
    best = first[: max(2, round(_BEST_SHARE * len(first)))]
    narrow = {key: _spanning(space[key], [t.params[key] for t in best]) for key in chosen}
    narrow |= {key: space[key] for key in later}
    fixed |= first[0].params
    phase(
        f"tpe-after-{random_trials}",
        narrow,
        fixed,
        count=count - random_trials,
        random_trials=_TPE_START,
        planned=[{key: fixed[key] for key in narrow}],
    )
    return {"trials": rows, "importances": importances, "refined": narrow}


def importance(trials: Sequence[FrozenTrial], seed: int) -> dict[str, float]:
    """Each hyperparameter's share of the variance, largest first (fANOVA: Hutter et al., 2014)."""
    if len({trial.values[0] for trial in trials}) == 1:
        return dict.fromkeys(trials[0].params, 0.0)
    study = optuna.create_study()
    study.add_trials(trials)
    found = get_param_importances(study, evaluator=FanovaImportanceEvaluator(seed=seed))
    return {key: float(share) for key, share in found.items()}


def _spanning(span: dict[str, Any], values: list[Any]) -> dict[str, Any]:
    if "choices" in span:
        return span | {"choices": [choice for choice in span["choices"] if choice in values]}
    return span | {"low": min(values), "high": max(values)}
