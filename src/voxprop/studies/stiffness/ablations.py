"""What the tensor model owes to each of its parts, and how it compares in cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxprop.physics.elasticity.coordinates import unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.pipeline import samples
from voxprop.pipeline.job import Task
from voxprop.pipeline.report.findings import first_folds
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.reporting.trust import error_against
from voxprop.studies.comparison import shared_folds
from voxprop.studies.stiffness import early_stop as early

_say = Prose(__file__)


def frobenius(results: Results, dataset: str, method: str, folds: int | None = None) -> np.ndarray:
    """The relative Frobenius error of each structure of the first `folds`."""
    table = results.predictions[dataset, method, "full"]
    rows = table["folds"] < (folds or np.inf)
    return relative_error(unpack(table["predicted"][rows]), unpack(table["true"][rows]))


def ablations(
    results: Results, *, base: str, variants: dict[str, str], topology: str | None = None
) -> str:
    """`variants` describes each method to set beside `base`; `topology` adds such descriptors."""
    cases = []
    for dataset in results.datasets:
        if ran := results.ran(dataset, variants):
            folds = shared_folds(results, dataset, [base, *ran])
            errors = {m: np.median(frobenius(results, dataset, m, folds)) for m in (base, *ran)}
            cases.append((dataset, folds, errors))
    tested = any((dataset, topology) in results.runs for dataset in results.datasets)
    names = {"base": base, "variants": variants, "topology": tested and topology}
    return _say("ablations", results=results, cases=cases, **names) if cases else ""


def learning_curve(results: Results, *, methods: list[str], level: Sequence[str] = ()) -> str:
    """`methods` differ in their share of the training part. Those in `level` are drawn as lines."""
    split = results.study["split"]["options"]
    share = (1 - 1 / split["folds"]) * (1 - split["validation"])
    panels, rows = {}, []
    for dataset in results.datasets:
        if len(ran := results.ran(dataset, methods)) < 2:
            continue
        folds = shared_folds(results, dataset, [*ran, *results.ran(dataset, level)])
        shares = np.array([results.runs[dataset, method]["train_share"] for method in ran])
        counts = (len(results.tested(dataset)) * share * shares).round().astype(int)
        errors = {
            method: np.median(frobenius(results, dataset, method, folds))
            for method in (*ran, *results.ran(dataset, level))
        }
        for method, count in zip(ran, counts, strict=True):
            r2 = results.shown(dataset, method, "offdiagonal", folds=folds)
            rows.append([dataset, count, r2, f"{errors[method]:.2%}"])
        panels[f"{dataset}, {first_folds(folds) if folds else 'all folds'}"] = {
            methods[-1]: (counts, np.array([errors[method] for method in ran])),
            **{m: (counts[[0, -1]], np.full(2, errors[m])) for m in results.ran(dataset, level)},
        }
    if not panels:
        return ""
    figure = error_against(panels, "training structures")
    figure.suptitle(f"Profile {results.job.profile}")
    return _say("learning_curve", results=results, method=methods[-1], figure=figure, rows=rows)


def error_and_cost(results: Results, *, methods: list[str], steps: list[int], count: int) -> str:
    """Each method's error against its time, and the solver's after so many `steps`."""
    costs = results.costs.set_index(["dataset", "stage", "name"])["median"]
    rows: list[tuple] = []
    for dataset in results.datasets:
        for method in results.ran(dataset, methods):
            errors = frobenius(results, dataset, method)
            descriptors = results.runs[dataset, method]["descriptors"]
            model = results.predict_seconds(dataset, method, "full")
            seconds = model + sum(costs[dataset, "describe", name] for name in descriptors)
            rows.append((dataset, method, None, seconds, model, np.median(errors), len(errors)))
        table = results.predictions[dataset, methods[-1], "full"]
        first = np.argsort(table["samples"])[:count]
        for each in steps:
            found, seconds = _stopped_early(results, dataset, table["samples"][first], each)
            error = np.median(relative_error(found, unpack(table["true"][first])))
            rows.append((dataset, "solver, stopped early", each, seconds, 0, error, len(first)))
    columns = ["dataset", "method", "steps", "seconds", "model_seconds", "error", "count"]
    frame = pd.DataFrame(rows, columns=columns)
    panels = {
        f"{dataset} (a full solve: {1e3 * costs[dataset, 'label', 'labels']:.0f} ms)": {
            str(method): (1e3 * points.seconds.to_numpy(), points.error.to_numpy())
            for method, points in block.groupby("method", sort=False)
        }
        for dataset, block in frame.groupby("dataset", sort=False)
    }
    figure = error_against(panels, "processor time a structure (ms)")
    figure.suptitle(f"Profile {results.job.profile}")
    return _say(
        "error_and_cost", results=results, steps=steps, count=count, frame=frame, figure=figure
    )


def _stopped_early(
    results: Results, dataset: str, names: np.ndarray, steps: int
) -> tuple[np.ndarray, float]:
    options = {"materials": results.params["dataset"][dataset]["materials"], "steps": steps}
    folder, path = results.job.data("structures") / dataset, f"{early.__name__}:compute"
    tasks = [Task(n, path, {"options": options, "file": folder / f"{n}.npz"}) for n in names]
    found = list(results.job.map(samples.measurement, tasks, None))
    seconds = float(np.median([each["seconds"] for each in found]))
    return unpack(np.array([each["values"] for each in found])), seconds


def shipped(results: Results) -> str:
    return _say("shipped")
