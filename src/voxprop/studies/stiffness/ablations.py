"""What the tensor model owes to each of its parts, and how it compares in cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxprop.physics.elasticity.coordinates import unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.pipeline import samples
from voxprop.pipeline.job import Task
from voxprop.pipeline.report.findings import listed
from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.trust import error_against
from voxprop.studies.comparison import first_folds, shared_folds
from voxprop.studies.stiffness import early_stop as early


def frobenius(results: Results, dataset: str, method: str, folds: int | None = None) -> np.ndarray:
    """The relative Frobenius error of each structure of the first `folds`."""
    table = results.predictions[dataset, method, "full"]
    rows = table["folds"] < (folds or np.inf)
    return relative_error(unpack(table["predicted"][rows]), unpack(table["true"][rows]))


def ablations(
    results: Results, *, base: str, variants: dict[str, str], topology: str | None = None
) -> str:
    """`variants` describes each method to set beside `base`; `topology` adds such descriptors."""
    parts = []
    for dataset in results.datasets:
        if not (methods := results.ran(dataset, variants)):
            continue
        folds = shared_folds(results, dataset, [base, *methods])
        rows = [
            [
                variants.get(method, f"`{base}`"),
                *(results.shown(dataset, method, t, folds=folds) for t in ("offdiagonal", "full")),
                f"{np.median(frobenius(results, dataset, method, folds)):.2%}",
            ]
            for method in (base, *methods)
        ]
        header = ["model", "coupling R²", "full-tensor R²", "median Frobenius error"]
        extent = f" All rows are from {first_folds(folds)}." if folds else ""
        parts += [f"**{dataset}**: {results.origin(dataset)}.{extent}", markdown(header, rows)]
    text = (
        f"Each variant that learns has the settings of `{base}`. A structure's Frobenius error "
        "is the norm of the tensor's error over the norm of the tensor."
    )
    if any((dataset, topology) in results.runs for dataset in results.datasets):
        text += f" `{topology}` is tested against `{base}` under [Evidence](#evidence)."
    return "\n\n".join([f"## What `{base}` needs", text, *parts]) if parts else ""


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
        rows += [
            [
                dataset,
                count,
                results.shown(dataset, m, "offdiagonal", folds=folds),
                f"{errors[m]:.2%}",
            ]
            for m, count in zip(ran, counts, strict=True)
        ]
        panels[f"{dataset}, {first_folds(folds) if folds else 'all folds'}"] = {
            methods[-1]: (counts, np.array([errors[method] for method in ran])),
            **{m: (counts[[0, -1]], np.full(2, errors[m])) for m in results.ran(dataset, level)},
        }
    if not panels:
        return ""
    figure = error_against(panels, "training structures")
    figure.suptitle(f"Profile {results.job.profile}")
    header = ["dataset", "training structures, about", "coupling R²", "median Frobenius error"]
    shown = results.figure("learning_curve", figure, "Error against the training set's size")
    return f"## Learning curve of `{methods[-1]}`\n\n{shown}\n\n{markdown(header, rows)}"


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
    text = (
        "A method's cost is the median time of all its descriptors, plus its model's time for one "
        "structure when it predicts a whole test fold. The solver is stopped after "
        f"{listed(map(str, steps))} steps a load case, on the first {count} structures at most. "
        "It runs on the whole volume, and the full solve on the smallest repeating cell. "
        "Times were taken inside the pipeline, with every core busy. The points are in "
        f"{results.csv('error_and_cost', frame)}."
    )
    shown = results.figure("error_and_cost", figure, "Error against cost")
    return f"## Error against cost\n\n{text}\n\n{shown}"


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
    return (
        "## The shipped model\n\n`voxprop predict` uses the same method, trained on true voids. "
        "The study `shipped` reports the share of structures that it answers itself, "
        "with each family left out, on families that it never saw, and on Berea sandstone."
    )
