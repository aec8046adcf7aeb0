"""A resumable Optuna TPE study in SQLite."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import optuna
from filelock import FileLock
from optuna.trial import FrozenTrial, TrialState

from voxprop.runtime.cache import project_root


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
) -> Iterator[FrozenTrial]:
    """The first `count` complete trials of a study, running those that optuna.db lacks.

    The `planned` ones come first. Each later one is drawn with a seed made from the number of
    complete trials, so a study that was killed goes on as if it had not been.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    database = project_root() / "optuna.db"
    with FileLock(f"{database}.lock"):  # so a trial left running is one whose process is dead
        study = optuna.create_study(
            study_name=name,
            storage=f"sqlite:///{database}",
            direction="maximize" if maximise else "minimize",
            load_if_exists=True,
        )
        for dead in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(dead.number, state=TrialState.FAIL)
        complete = study.get_trials(states=[TrialState.COMPLETE])
        yield from complete[:count]
        for number in range(len(complete), count):
            if number < len(planned) and not study.get_trials(states=[TrialState.WAITING]):
                study.enqueue_trial(planned[number])
            study.sampler = optuna.samplers.TPESampler(
                seed=100_003 * seed + number, n_startup_trials=random_trials
            )
            trial = study.ask({key: _distribution(span) for key, span in space.items()})
            try:
                value = objective(trial.params)
            except BaseException:
                study.tell(trial, state=TrialState.FAIL)
                raise
            yield study.tell(trial, value)


def _distribution(span: dict[str, Any]) -> optuna.distributions.BaseDistribution:
    if "choices" in span:
        return optuna.distributions.CategoricalDistribution(span["choices"])
    low, high, log = span["low"], span["high"], span.get("log", False)
    if all(isinstance(value, int) for value in (low, high, span["default"])):
        return optuna.distributions.IntDistribution(low, high, log=log)
    return optuna.distributions.FloatDistribution(low, high, log=log)
