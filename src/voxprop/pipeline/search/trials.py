"""A resumable Optuna TPE study."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from voxprop.pipeline import sharing
from voxprop.pipeline.search.database import connect, refusing
from voxprop.pipeline.search.recording import CURRENT, Search
from voxprop.runtime.cache import digest


def trials(
    name: str,
    space: dict[str, dict[str, Any]],
    objective: Callable[[dict[str, Any]], float],
    *,
    count: int,
    maximise: bool,
    random_trials: int,
    seed: int,
    planned: Sequence[dict[str, Any]],
    fixed: dict[str, Any] | None = None,
) -> Iterator[FrozenTrial]:
    """The first `count` trials of a search, running those that the database lacks.

    The `planned` ones come first. Each later one is drawn in memory, from its step's seed and the
    steps before it, and only complete trials are stored. So neither a kill nor a colleague who runs
    the same search changes its course, and no trial is left to be judged dead or alive.

    `fixed` has settings that the objective gets beside the drawn ones. The study's name in the
    database is `name`, with a digest of those and of the key of `recording.searching`.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    direction = StudyDirection.MAXIMIZE if maximise else StudyDirection.MINIMIZE
    url = sharing.current().optuna
    search, fixed = CURRENT.get(), fixed or {}
    title = name
    if search or fixed:
        title = f"{search.experiment} {name}" if search else name
        title += f" ({digest([search and search.key, space, fixed])[:8]})"
    with refusing(url):
        stored = optuna.create_study(
            study_name=title, storage=connect(url), direction=direction, load_if_exists=True
        )
        if search and stored.metric_names is None:
            _describe(stored, search, fixed)

    def first(step: int, params: dict[str, Any]) -> float | None:
        with refusing(url):
            done = stored.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        same = (t for t in done if t.user_attrs.get("step") == step and t.params == params)
        return next((trial.value for trial in same), None)

    study = optuna.create_study(direction=direction)
    for step in range(count):
        if step < len(planned):
            study.enqueue_trial(planned[step])
        study.sampler = optuna.samplers.TPESampler(
            seed=100_003 * seed + step, n_startup_trials=random_trials
        )
        trial = study.ask({key: _distribution(span) for key, span in space.items()})
        trial.set_user_attr("step", step)
        if (value := first(step, trial.params)) is None:
            value = objective(fixed | trial.params)
        sooner = first(step, trial.params)  # a colleague may have finished it meanwhile
        done = study.tell(trial, value if sooner is None else sooner)
        if sooner is None:
            with refusing(url):
                stored.add_trial(done)
        yield done
    if search and count:
        tried = [(fixed | each.params, each.values[0]) for each in study.trials]
        search.log(name, title, tried, maximise)


def _describe(study: optuna.Study, search: Search, fixed: dict[str, Any]) -> None:
    facts = search.facts | {"dataset_digest": search.dataset["digest"]}
    for key, value in (facts | {f"fixed.{name}": value for name, value in fixed.items()}).items():
        study.set_user_attr(key, value)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.set_metric_names([search.objective])  # last: it marks the study as described


def _distribution(span: dict[str, Any]) -> optuna.distributions.BaseDistribution:
    if "choices" in span:
        return optuna.distributions.CategoricalDistribution(span["choices"])
    low, high, log = span["low"], span["high"], span.get("log", False)
    if all(isinstance(value, int) for value in (low, high, span["default"])):
        return optuna.distributions.IntDistribution(low, high, log=log)
    return optuna.distributions.FloatDistribution(low, high, log=log)
