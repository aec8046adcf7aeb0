"""The electrode study's data, search, training, costs, and differences from the paper."""

import numpy as np
import pandas as pd

from voxprop.evaluation.metrics import HIGHER_IS_BETTER
from voxprop.pipeline import store
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results, rounded
from voxprop.pipeline.schema import is_range
from voxprop.pipeline.tracking import runs
from voxprop.properties.electrode import UNITS
from voxprop.reporting.structures import gallery
from voxprop.studies.electrode import figures as plots
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode import reading
from voxprop.studies.electrode.reading import DATASET

_say = Prose(__file__, paper=paper)


def dataset(results: Results, *, pictures: int = 3) -> str:
    labels = store.read_arrays(results.job.data("labels") / DATASET / "labels.npz")
    scored = labels["parts"] == "scored"
    table = pd.DataFrame(labels["values"][scored], columns=labels["names"])
    rows = [
        [name, UNITS[name], *(f"{q:.3g}" for q in own.quantile([0, 0.5, 1])), own.isna().sum()]
        for name, own in table.items()
    ]
    figure = plots.pairs({reading.with_unit(name): own.to_numpy() for name, own in table.items()})
    figure.suptitle(f"{len(table):,} electrodes, profile {results.job.profile}")
    shown = {name: results.structure(DATASET, name) for name in labels["samples"][:pictures]}
    structures = gallery(shown) if shown else None
    return _say("dataset", results=results, rows=rows, figure=figure, structures=structures)


def search(results: Results, *, method: str) -> str:
    if (found := reading.search_of(results, method)) is None:
        return ""
    trials = pd.DataFrame(
        [
            {"phase": t["phase"], found["metric"]: t["value"]} | t["settings"]
            for t in found["trials"]
        ]
    )
    first, second = (own[found["metric"]] for _, own in trials.groupby("phase", sort=False))
    ranges, refined = reading.ranges(results, method), found["refined"]
    rows = [
        (name, _span(ranges[name]), _span(refined.get(name, "")), rounded(value))
        for name, value in found["settings"].items()
    ]
    figure = plots.importances(found["importances"], refined)
    figure.suptitle(f"{len(first)} random trials, profile {results.job.profile}")
    best = max if found["metric"] in HIGHER_IS_BETTER else min
    table = pd.DataFrame(rows, columns=["hyperparameter", "range", "second_phase", "best"])
    values = {"first": first, "second": second, "best": best, "trials": trials, "ranges": table}
    return _say("search", results=results, found=found, figure=figure, **values)


def training(results: Results, *, method: str) -> str:
    """How long the fits of a network ran, from their learning curves."""
    kept = runs.kept(results.job.data("runs") / "evaluate")
    fits = [fit for whole, own in kept if whole.name == f"{DATASET}/{method}" for fit in own]
    if not fits:
        return ""
    epochs = np.array([len(fit.curves["validation_loss"]) for fit in fits])
    first, limit = fits[0].params["model.cycle"], fits[0].params["model.epochs"]
    later = sum(np.argmin(fit.curves["validation_loss"]) >= first for fit in fits)
    shown = fits[np.argsort(epochs, kind="stable")[len(fits) // 2]]
    figure = plots.curves(shown.curves)
    figure.suptitle(f"{shown.name.partition('/')[2]}, profile {results.job.profile}")
    counts = {"median": np.median(epochs), "first": first, "limit": limit, "later": later}
    return _say("training", results=results, method=method, epochs=epochs, figure=figure, **counts)


def cost(results: Results, *, methods: dict[str, list[str]]) -> str:
    """`methods` has the descriptors that each one reads."""
    direct, costs = reading.seconds_to_measure(results), results.costs.set_index(["stage", "name"])
    rows = [["measuring all eight", "–", "–", f"{direct:.3f}", "100%", "–"]]
    for method in results.ran(DATASET, methods):
        seconds = reading.seconds(results, method, methods[method])
        fits = costs.loc["evaluate"].filter(regex=f"^{method}/", axis=0)
        fit = fits["total"].sum() / fits["count"].sum()
        cells = (f"{value:.3f}" for value in (*seconds, sum(seconds)))
        rows.append([f"`{method}`", *cells, f"{sum(seconds) / direct:.0%}", f"{fit:.1f}"])
    return _say("cost", results=results, rows=rows)


def savings(results: Results, *, method: str) -> str:
    """How this profile's run differs from the paper's."""
    return _say(
        "savings",
        results=results,
        data=results.params["dataset"][DATASET],
        settings=reading.ranges(results, method),
        found=reading.search_of(results, method),
        ablated=sum(name in paper.R2 and name != method for _, name, _ in results.predictions),
        span=_span,
    )


def _span(setting: dict) -> str:
    if not is_range(setting):
        return rounded(setting)
    if "choices" in setting:
        return ", ".join(map(rounded, setting["choices"]))
    return f"{rounded(setting['low'])} to {rounded(setting['high'])}"
