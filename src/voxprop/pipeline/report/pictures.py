"""Parity plots, and pictures of structures."""

from voxprop.pipeline.report.results import Results
from voxprop.reporting import parity as parity_plot
from voxprop.reporting.structures import gallery


def parity(results: Results, *, methods: list[str] | None = None) -> str:
    """A figure for each dataset, of `methods` or of all that ran."""
    parts = ["## Parity plots", "Each point is one component of one structure, from its test fold."]
    for dataset in results.datasets:
        panels = {
            (method, target): (table["true"], table["predicted"])
            for (name, method, target), table in results.predictions.items()
            if name == dataset and (methods is None or method in methods)
        }
        if panels:
            figure = parity_plot.parity(panels, results.study["unit"])
            figure.suptitle(f"{dataset}: {results.origin(dataset)}".replace("`", ""))
            parts.append(results.figure(f"parity_{dataset}", figure, f"Parity plots of {dataset}"))
    return "\n\n".join(parts)


def structures(results: Results, *, count: int = 5) -> str:
    """The first structures of each dataset."""
    parts = ["## Structures"]
    for dataset in results.datasets:
        volumes = {n: results.structure(dataset, n) for n in results.tested(dataset)[:count]}
        figure = gallery({f"{name}, {(v != 0).mean():.0%} solid": v for name, v in volumes.items()})
        parts.append(f"**{dataset}**: {results.origin(dataset)}. The z axis points up.")
        parts.append(results.figure(f"structures_{dataset}", figure, f"Structures of {dataset}"))
    return "\n\n".join(parts)
