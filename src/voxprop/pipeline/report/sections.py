"""Sections for any study: its hyperparameter searches, its cost and its parity plots."""

import pandas as pd

from voxprop.pipeline import store
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results, rounded
from voxprop.prediction.model import Table
from voxprop.prediction.transform import AUTO, fitted
from voxprop.reporting import parity as parity_plot

_say = Prose(__file__, MOST_ROWS=10)  # a longer table is a CSV file


def searches(results: Results) -> str:
    found = store.read_json(results.job.data("tuned") / "best.json")["searches"]
    if not found:
        return ""
    header = ["search", "structures", "trials", "objective", "defaults", "best", "best values"]
    rows = [
        [
            name,
            best["samples"],
            len(best["trials"]),
            f"{best['metric']}, {best['target']}",
            best["trials"][0]["value"],
            best["value"],
            ", ".join(
                f"{key} {rounded(value)}{'†' * (key in best.get('at_ends', ()))}"
                for key, value in best["settings"].items()
            ),
        ]
        for name, best in found.items()
    ]
    table = pd.DataFrame(rows, columns=header)
    at_ends = any(best.get("at_ends") for best in found.values())
    return _say("searches", results=results, searches=table, at_ends=at_ends)


def cost(results: Results) -> str:
    return _say("cost", results=results)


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
