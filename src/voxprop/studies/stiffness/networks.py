"""How the CNNs were built, and how far they were trained."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.trust import plain_ticks, style
from voxprop.studies.stiffness.published import EPOCHS

_PATIENCE = 10  # the paper's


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
    block = settings["reduce"]
    return (
        f"a DenseNet of {layers} layers and growth {settings['growth']}, on "
        f"{f'volumes averaged over {block}³ blocks' if block > 1 else 'whole volumes'}, with a "
        f"first stride of {'×'.join(map(str, settings['stride']))}; "
        f"{'one for the full tensor' if list(run['fits']) == ['full'] else 'one a target group'}, "
        f"for at most {settings['epochs']} epochs. Flips with probability {settings['flip']} "
        + ("change the couplings' signs." if settings["signs"] else "leave the targets alone.")
    )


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
    text = (
        "Each network keeps the weights of its best epoch, that of the lowest validation loss. The "
        f"paper trains until {_PATIENCE} epochs bring no lower one, or for {EPOCHS}. A fit that "
        "ends before then may still improve. These are the fits of the full tensor."
    )
    header = ["method", "dataset", "epochs", "best epoch", "fits that met the paper's rule"]
    shown = results.figure("networks", figure, "Validation loss against the epoch")
    return "\n\n".join(["## How far the CNNs were trained", text, markdown(header, rows), shown])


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
