"""The electrode study's data, search, costs and savings."""

import pandas as pd

from voxprop.pipeline import store
from voxprop.pipeline.report.results import Results, markdown, rounded
from voxprop.pipeline.schema import is_range
from voxprop.properties.electrode import UNITS
from voxprop.reporting.structures import gallery
from voxprop.studies.electrode import figures as plots
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode.scores import DATASET


def dataset(results: Results, *, pictures: int = 3) -> str:
    labels = store.read_arrays(results.job.data("labels") / DATASET / "labels.npz")
    scored = labels["parts"] == "scored"
    table = pd.DataFrame(labels["values"][scored], columns=labels["names"])
    rows = [
        [name, UNITS[name], *(f"{q:.3g}" for q in own.quantile([0, 0.5, 1])), own.isna().sum()]
        for name, own in table.items()
    ]
    figure = plots.pairs({name: own.to_numpy() for name, own in table.items()})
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
    searches = store.read_json(results.job.data("tuned") / "best.json")["searches"]
    if (found := searches.get(f"{DATASET}/{method}")) is None:
        return ""
    trials = pd.DataFrame(
        [
            {"phase": t["phase"], found["metric"]: t["value"]} | t["settings"]
            for t in found["trials"]
        ]
    )
    first, second = (own[found["metric"]] for _, own in trials.groupby("phase", sort=False))
    ranges, refined = _settings(results, method), found["refined"]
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
    return "\n\n".join(
        [
            "## Hyperparameter search",
            f"The objective is {found['metric']} of {found['target']}, on {found['samples']} "
            f"electrodes of its own that are never scored above. The best of {len(first)} random "
            f"trials has {first.max():.3f}, and the best of {len(second)} by TPE "
            f"{second.max():.3f}. "
            "Both are the best of many on one small test part, and so too high. The second phase "
            "keeps the images, and searches the hyperparameters that fANOVA ranks highest within "
            "the ranges of the best fifth of the first. All quantities use the result. Widths and "
            "the encoding are exponents of two. "
            f"Every trial is in {results.csv('trials', trials)}.",
            f"fANOVA puts {' and '.join(list(found['importances'])[:2])} first; the paper's figure "
            f"5 has *{' and '.join(paper.MOST_IMPORTANT)}*.",
            results.figure("fanova", figure, "Importance of each hyperparameter"),
            markdown(["hyperparameter", "range", "second phase", "best"], rows),
        ]
    )


def cost(results: Results, *, methods: dict[str, list[str]]) -> str:
    """`methods` has the descriptors that each one reads."""
    costs = results.costs.set_index(["stage", "name"])
    direct = costs.loc[("label", "labels"), "median"]
    rows = [["measuring all eight", f"{direct:.3f}", "100%", "–"]]
    for method in results.ran(DATASET, methods):
        seconds = sum(costs.loc[("describe", name), "median"] for name in methods[method])
        fits = costs.loc["evaluate"].filter(regex=f"^{method}/", axis=0)
        fit = fits["total"].sum() / fits["count"].sum()
        rows.append([f"`{method}`", f"{seconds:.3f}", f"{seconds / direct:.0%}", f"{fit:.1f}"])
    return "\n\n".join(
        [
            "## Cost",
            "Processor seconds on one thread: the median for an electrode's descriptors, which "
            "serve all eight models, and the mean for one fit. Applying a model is not counted. "
            f"More is in {results.csv('cost', results.costs)}.",
            markdown(["", "an electrode", "share of measuring", "a fit"], rows),
        ]
    )


def savings(results: Results, *, method: str) -> str:
    """How this profile's run differs from the paper's."""
    data, settings = results.params["dataset"][DATASET], _settings(results, method)
    widths = (
        f"{name} {_span(settings[name])} (*{low} to {high}*)"
        for name, (low, high) in paper.WIDTHS.items()
    )
    lines = [
        f"{data['samples']:,} electrodes (*1,312*) of {data['generator']['options']['size']}³ "
        "voxels (*200³*) in the same 7.14 µm, from a generator of our own.",
        f"Tortuosities are solved to a relative error of {data['labeller']['options']['tol']:g}. "
        "The triple lines get two passes of smoothing (*one*).",
        f"Exponents of the widths: {', '.join(widths)}.",
        f"At most {settings['epochs']} epochs of {settings['batches']} batches, with a "
        f"patience of {settings['patience']} (*4*). The paper gives no limit and no batch size.",
        f"The search has {data['tuning_samples']} electrodes of its own (*the validation part*)."
        if results.runs.get((DATASET, method), {}).get("search")
        else "There is no search (*100 trials*).",
        "The second phase takes its settings and ranges from our first (*its table 4*).",
        "The paper does not say how the images are scaled. Here each diagram's extent in the "
        "training part is the unit square, and its brightest pixel there is 1.",
        "NINDEN's predictions are cut to the training part's range, as the scale has no inverse "
        "far beyond it.",
    ]
    heading = "## Savings, and differences from the paper\n\n*Italics are the paper's.*\n\n"
    return heading + "\n".join(f"- {line}" for line in lines)


def _settings(results: Results, method: str) -> dict:
    defined = results.params["method"][results.job.subject][method]
    return results.params["model"][defined["model"]]["settings"] | defined.get("settings", {})


def _span(setting: dict) -> str:
    if not is_range(setting):
        return rounded(setting)
    if "choices" in setting:
        return ", ".join(map(rounded, setting["choices"]))
    return f"{rounded(setting['low'])} to {rounded(setting['high'])}"
