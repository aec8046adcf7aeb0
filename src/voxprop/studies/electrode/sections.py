"""The electrode study's data, search, training, costs, and differences from the paper."""

import numpy as np
import pandas as pd

from voxprop.evaluation.metrics import HIGHER_IS_BETTER
from voxprop.pipeline import store
from voxprop.pipeline.report.results import Results, markdown, rounded
from voxprop.pipeline.schema import is_range
from voxprop.pipeline.tracking import runs
from voxprop.properties.electrode import UNITS
from voxprop.reporting.structures import gallery
from voxprop.studies.electrode import figures as plots
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode import reading
from voxprop.studies.electrode.reading import DATASET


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
    parts = [
        "## The electrodes",
        "A phase that does not percolate along every axis has no finite tortuosity. Such an "
        "electrode is left out for that quantity alone, in training and in scoring, and is counted "
        "here.",
        markdown(["quantity", "unit", "least", "median", "most", "left out"], rows),
        "The paper's figure 2, with Pearson's r below the diagonal.",
        results.figure("pairs", figure, "Pair plot of the eight quantities"),
    ]
    if shown := {name: results.structure(DATASET, name) for name in labels["samples"][:pictures]}:
        parts += [
            "Ni is blue and YSZ orange.",
            results.figure("structures", gallery(shown), "Electrodes"),
        ]
    return "\n\n".join(parts)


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
        [
            name,
            _span(ranges[name]),
            _span(refined[name]) if name in refined else "–",
            rounded(value),
        ]
        for name, value in found["settings"].items()
    ]
    figure = plots.importances(found["importances"], refined)
    figure.suptitle(f"{len(first)} random trials, profile {results.job.profile}")
    best = max if found["metric"] in HIGHER_IS_BETTER else min
    objective = found["metric"].replace("validation_loss", "the validation MSE")
    return "\n\n".join(
        [
            "## Hyperparameter search",
            f"The objective is {objective} of `{found['target']}` on the paper's scale, on "
            f"{found['samples']} separate electrodes that are never scored above. The best of "
            f"{len(first)} random trials has {best(first):.3g}, and the best of {len(second)} by "
            f"TPE (the tree-structured Parzen estimator) {best(second):.3g}. The best of many "
            "trials is no estimate of the error on new electrodes. The second phase keeps the "
            "images, and searches the hyperparameters that fANOVA (functional analysis of "
            "variance) ranks highest, within the ranges of the best fifth of the first. All "
            "quantities use the result. Widths and the encoding are exponents of two. "
            f"Every trial is in {results.csv('trials', trials)}.",
            results.figure("fanova", figure, "Importance of each hyperparameter"),
            markdown(["hyperparameter", "range", "second phase", "best"], rows),
        ]
    )


def training(results: Results, *, method: str) -> str:
    """How long the fits of a network ran, from their learning curves."""
    kept = runs.kept(results.job.data("runs") / "evaluate")
    fits = [fit for whole, own in kept if whole.name == f"{DATASET}/{method}" for fit in own]
    if not fits:
        return ""
    epochs = np.array([len(fit.curves["validation_loss"]) for fit in fits])
    first, limit = fits[0].params["model.cycle"], fits[0].params["model.epochs"]
    later = sum(np.argmin(fit.curves["validation_loss"]) >= first for fit in fits)
    text = (
        f"The {len(fits)} fits of `{method}` ran {epochs.min()} to {epochs.max()} epochs, with a "
        f"median of {np.median(epochs):g}. {(epochs < limit).sum()} stopped early, before the "
        f"limit of {limit}. {later} had their lowest validation loss after a warm restart, of "
        f"which the first follows epoch {first}. The figure shows a fit of median length."
    )
    shown = fits[np.argsort(epochs, kind="stable")[len(fits) // 2]]
    figure = plots.curves(shown.curves)
    figure.suptitle(f"{shown.name.partition('/')[2]}, profile {results.job.profile}")
    return f"## Training\n\n{text}\n\n{results.figure('training', figure, 'Learning curves')}"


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
    header = ["descriptors", "eight models", "an electrode", "share of measuring", "a fit"]
    return "\n\n".join(
        [
            "## Cost",
            "Processor seconds on one thread: the median for one electrode of many, and the mean "
            "for one fit. Starting the program and loading the models are not counted. More is in "
            f"{results.csv('cost', results.costs)}.",
            markdown(["seconds", *header], rows),
        ]
    )


def savings(results: Results, *, method: str) -> str:
    """How this profile's run differs from the paper's."""
    data, settings = results.params["dataset"][DATASET], reading.ranges(results, method)
    widths = (
        f"{name} {_span(settings[name])} (*{low} to {high}*)"
        for name, (low, high) in paper.WIDTHS.items()
    )
    found = reading.search_of(results, method)
    ablated = sum(name in paper.R2 and name != method for _, name, _ in results.predictions)
    lines = [
        f"{data['samples']:,} electrodes (*1,312*) of {data['generator']['options']['size']}³ "
        "voxels (*200³*) in the same 7.14 µm, from a generator of our own. R² depends on how "
        "widely the electrodes differ, and the paper does not give its generator's ranges.",
        f"Tortuosities are solved to a relative error of {data['labeller']['options']['tol']:g}.",
        f"Exponents of the widths: {', '.join(widths)}.",
        f"At most {settings['epochs']} epochs of {settings['batches']} batches; the paper gives "
        f"neither number. The first cycle has {settings['cycle']} epochs (*25*). The patience is "
        f"{settings['patience']} epochs (*4*), and is checked at the end of each cycle.",
        f"Seeds: {results.study['split']['options']['repeats']} (*{paper.SEEDS}*).",
        f"Pairs of a left-out phase and a quantity: {ablated} (*24*).",
        f"The search has {len(found['trials'])} trials (*100*), on {found['samples']} electrodes "
        "of its own (*the scored ones*)."
        if found
        else "There is no search (*100 trials*).",
    ]
    text = (
        "*Italics are the paper's.* docs/methods.md lists what differs in every profile, and why."
    )
    return f"## Differences from the paper\n\n{text}\n\n" + "\n".join(f"- {x}" for x in lines)


def _span(setting: dict) -> str:
    if not is_range(setting):
        return rounded(setting)
    if "choices" in setting:
        return ", ".join(map(rounded, setting["choices"]))
    return f"{rounded(setting['low'])} to {rounded(setting['high'])}"
