"""How the CNNs were built, and how far they were trained."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.reporting.trust import plain_ticks, style
from voxprop.studies.stiffness.published import EPOCHS

_PATIENCE = 10  # the paper's
_say = Prose(__file__, PATIENCE=_PATIENCE, EPOCHS=EPOCHS)


class Progress(NamedTuple):
    """A fit's number of epochs, and the one with the lowest validation loss, counted from 1."""

    epochs: int
    best: int

    @property
    def finished(self) -> bool:
        """Whether the paper's rule would have ended the training."""
        return self.epochs - self.best >= _PATIENCE or self.epochs >= EPOCHS


def progress(results: Results, dataset: str, method: str, target: str) -> list[Progress]:
    """That of each fold's fit."""
    losses = (each["validation_loss"] for each in results.curves(dataset, method, target))
    return [
        Progress(len(loss), int(np.nan_to_num(loss, nan=np.inf).argmin()) + 1) for loss in losses
    ]


def described(run: Mapping[str, Any]) -> str:
    """A network and its training in two sentences."""
    settings = {"stride": (2, 2, 2), "flip": 0.5, "signs": True} | run["settings"]
    layers = 2 * sum(settings["blocks"]) + len(settings["blocks"]) + 1
    return _say("described", layers=layers, fits=list(run["fits"]), **settings)


def training(results: Results, *, methods: list[str]) -> str:
    """A table of the epochs of the full tensor's fits, and the losses of each method's first."""
    ran = [key[:2] for key in results.predictions if key[1] in methods and key[2] == "full"]
    if not ran:
        return ""
    rows = []
    panels: dict[tuple[str, str], dict[str, list[float]]] = {}
    for dataset, method in sorted(ran, key=lambda each: methods.index(each[1])):
        fits = progress(results, dataset, method, "full")
        epochs, best = (_span(values) for values in zip(*fits, strict=True))
        finished = f"{sum(fit.finished for fit in fits)} of {len(fits)}"
        rows.append([f"`{method}`", dataset, epochs, best, finished])
        scaled = results.runs[dataset, method]["settings"].get("standardise", True)
        unit = "standardised" if scaled else f"{results.study['unit']}²"
        loss = results.curves(dataset, method, "full")[0]["validation_loss"]
        panels.setdefault((method, unit), {})[dataset] = loss
    figure = _losses(panels)
    figure.suptitle(f"The first fold, profile {results.job.profile}")
    return _say("training", results=results, rows=rows, figure=figure)


def _span(values: tuple[int, ...]) -> str:
    return f"{min(values)} to {max(values)}" if len(set(values)) > 1 else str(values[0])


def _losses(panels: Mapping[tuple[str, str], Mapping[str, list[float]]]) -> Figure:
    figure = Figure(figsize=(4.2 * len(panels), 3.8), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, ((method, unit), losses) in zip(grid, panels.items(), strict=True):
        for number, (dataset, loss) in enumerate(losses.items()):
            epochs = np.arange(1, len(loss) + 1)
            axes.semilogy(epochs, loss, label=dataset, **style(number) | {"markersize": 4})
        axes.set(title=method, xlabel="epoch", ylabel=f"validation MSE ({unit})")
        axes.xaxis.get_major_locator().set_params(integer=True)
        plain_ticks(axes.yaxis)
        axes.grid(color="0.92")
        axes.legend()
    return figure
