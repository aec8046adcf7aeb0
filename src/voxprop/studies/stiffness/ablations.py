"""What the tensor model owes to each of its parts, and how it compares in cost."""

import numpy as np
import pandas as pd

from voxprop.evaluation.significance import wilcoxon
from voxprop.physics.elasticity.coordinates import unpack
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.pipeline import samples
from voxprop.pipeline.job import Task
from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.trust import error_against
from voxprop.studies.stiffness import early_stop as early


def _errors(results: Results, dataset: str, method: str) -> pd.Series:
    """Each structure's relative Frobenius error, by name."""
    table = results.predictions[dataset, method, "full"]
    errors = relative_error(unpack(table["predicted"]), unpack(table["true"]))
    return pd.Series(errors, table["samples"]).sort_index()


def ablations(results: Results, *, base: str, variants: dict[str, str], topology: str) -> str:
    """`variants` describes each method to set beside `base`; `topology` adds such descriptors."""
    parts = []
    for dataset in results.datasets:
        if not (methods := results.ran(dataset, variants)):
            continue
        errors = {method: _errors(results, dataset, method) for method in (base, *methods)}
        rows = [
            [
                variants.get(method, f"`{base}`"),
                *(results.shown(dataset, method, target) for target in ("offdiagonal", "full")),
                f"{each.median():.2%}",
            ]
            for method, each in errors.items()
        ]
        header = ["model", "coupling R²", "full-tensor R²", "median Frobenius error"]
        parts += [f"**{dataset}**: {results.origin(dataset)}.", markdown(header, rows)]
        if topology in methods:
            without, with_it = errors[base], errors[topology]
            p = wilcoxon([(with_it.to_numpy(), without.to_numpy())]).p[0]
            parts.append(
                f"On {dataset}, topological descriptors {'do' if p < 0.05 else 'do not'} lower the "
                f"error significantly: its mean goes from {without.mean():.2%} to "
                f"{with_it.mean():.2%} (one-sided Wilcoxon test, p = {p:.2g})."
            )
    text = f"Each variant has the folds and the tuned settings of `{base}`."
    return "\n\n".join([f"## What `{base}` needs", text, *parts]) if parts else ""


def learning_curve(results: Results, *, methods: list[str]) -> str:
    """`methods` differ in their share of the training part."""
    split = results.study["split"]["options"]
    share = (1 - 1 / split["folds"]) * (1 - split["validation"])
    panels, rows = {}, []
    for dataset in results.datasets:
        points = []
        for method in results.ran(dataset, methods):
            errors = _errors(results, dataset, method)
            count = round(len(errors) * share * results.runs[dataset, method]["train_share"])
            points.append((count, errors.median()))
            coupling = results.shown(dataset, method, "offdiagonal")
            rows.append([dataset, count, coupling, f"{errors.median():.2%}"])
        if len(points) > 1:
            counts, medians = np.transpose(points)
            panels[dataset] = {methods[-1]: (counts, medians)}
    if not panels:
        return ""
    figure = error_against(panels, "training structures")
    figure.suptitle(f"Profile {results.job.profile}")
    header = ["dataset", "training structures, about", "coupling R²", "median Frobenius error"]
    shown = results.figure("learning_curve", figure, "Error against the training set's size")
    return f"## Learning curve\n\n{shown}\n\n{markdown(header, rows)}"


def error_and_cost(results: Results, *, methods: list[str], steps: list[int], count: int) -> str:
    """Each method's error against its descriptors' time, and the solver's after so many `steps`."""
    costs = results.costs.set_index(["dataset", "stage", "name"])["median"]
    rows: list[tuple] = []
    for dataset in results.datasets:
        for method in results.ran(dataset, methods):
            errors = _errors(results, dataset, method)
            seconds = sum(
                costs[dataset, "describe", d] for d in results.runs[dataset, method]["descriptors"]
            )
            rows.append((dataset, method, None, seconds, errors.median(), len(errors)))
        table = results.predictions[dataset, methods[-1], "full"]
        first = np.argsort(table["samples"])[:count]
        for each in steps:
            found, seconds = _stopped_early(results, dataset, table["samples"][first], each)
            error = np.median(relative_error(found, unpack(table["true"][first])))
            rows.append((dataset, "solver, stopped early", each, seconds, error, len(first)))
    frame = pd.DataFrame(rows, columns=["dataset", "method", "steps", "seconds", "error", "count"])
    panels = {
        f"{dataset} (a full solve: {1e3 * costs[dataset, 'label', 'labels']:.0f} ms)": {
            str(method): (1e3 * points.seconds.to_numpy(), points.error.to_numpy())
            for method, points in block.groupby("method", sort=False)
        }
        for dataset, block in frame.groupby("dataset", sort=False)
    }
    figure = error_against(panels, "processor milliseconds a structure")
    figure.suptitle(f"Profile {results.job.profile}")
    text = (
        "A method's cost is the median time of its descriptors. That leaves out the model itself, "
        "which is most of the CNN's. The solver is stopped after "
        f"{', '.join(map(str, steps))} steps a load case, on the first {count} structures at most. "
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
