"""Sections for any study: its hyperparameter searches, its cost and its parity plots."""

from voxprop.pipeline import store
from voxprop.pipeline.report.results import Results, markdown, rounded
from voxprop.prediction.model import Table
from voxprop.prediction.transform import AUTO, fitted
from voxprop.reporting import parity as parity_plot


def searches(results: Results) -> str:
    found = store.read_json(results.job.data("tuned") / "best.json")["searches"]
    if not found:
        return ""
    header = ["search", "structures", "trials", "objective", "defaults", "best", "best values"]
    rows = [
        [
            f"`{name}`",
            best["samples"],
            len(best["trials"]),
            f"{best['metric']}, {best['target']}",
            f"{best['trials'][0]['value']:.3f}",
            f"{best['value']:.3f}",
            ", ".join(
                f"{key} {rounded(value)}{'†' * (key in best.get('at_ends', ()))}"
                for key, value in best["settings"].items()
            ),
        ]
        for name, best in found.items()
    ]
    text = "Hyperparameters are tuned by Optuna's TPE sampler, on structures that are not scored."
    if any(best.get("at_ends") for best in found.values()):
        text += " † marks a value at an end of its range, beyond which a better one may lie."
    return f"## Tuning\n\n{text}\n\n{markdown(header, rows)}"


def cost(results: Results) -> str:
    link = results.csv("cost", results.costs)
    return f"## Cost\n\n{link} has the processor seconds of a label, a descriptor and a fit."


def parity(results: Results, *, methods: list[str] | None = None) -> str:
    """A figure for each dataset, of `methods` or of all that ran."""
    parts = ["## Parity plots", "Each point is one component of one structure, from its test fold."]
    for dataset in results.datasets:
        panels = {
            (method, target): (table["true"], table["predicted"])
            for method in methods or [m for name, m in results.runs if name == dataset]
            for target in results.study["targets"]
            if (table := results.predictions.get((dataset, method, target)))
        }
        if panels:
            floors = _floors(results, dataset) if results.job.settings["scale"] == AUTO else {}
            figure = parity_plot.parity(panels, results.study["unit"], floors)
            if any((pair[0] == 0).any() for key, pair in panels.items() if key[1] in floors):
                parts.append("On logarithmic axes, a zero is drawn at what it counts as.")
            figure.suptitle(f"{dataset}: {results.origin(dataset)}".replace("`", ""), wrap=True)
            parts.append(results.figure(f"parity_{dataset}", figure, f"Parity plots of {dataset}"))
    return "\n\n".join(parts)


def _floors(results: Results, dataset: str) -> dict[str, float]:
    """For each target group whose saved scale is logarithmic, where a plot draws a zero."""
    labels = store.read_arrays(results.job.data("labels") / dataset / "labels.npz")
    targets = Table(tuple(labels["names"].tolist()), labels["values"])
    scales = fitted(targets, results.study.get("transforms", {}))
    floors = {name: scale.floor for name, scale in scales.items() if scale.kind == "log"}
    return {
        group: min(floors[name] for name in names)
        for group, names in results.study["targets"].items()
        if floors.keys() >= set(names)
    }
