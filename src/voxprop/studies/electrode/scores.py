"""The electrode study's scores."""

import numpy as np
import pandas as pd

from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.reporting.parity import parity as parity_plot
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode import reading
from voxprop.studies.electrode.reading import DATASET, METRICS, means, seeds

_say = Prose(__file__, paper=paper)


def overview(results: Results, *, methods: dict[str, str]) -> str:
    """The definition of every method that ran, and its R² on the paper's scale."""
    targets, rows = list(results.study["targets"]), []
    ran = {method: methods[method] for method in results.ran(DATASET, methods)}
    for method in ran:
        r2 = means(results, method, "r2").reindex(targets)
        cells = [f"{v:.3f}" if np.isfinite(v) else "–" for v in (*r2, r2.mean(skipna=False))]
        rows.append([f"`{method}`", *cells, seeds(results, method)])
        if method == "ninden":
            theirs = [*(paper.R2[method].get(t, "–") for t in targets), paper.MEAN_R2, paper.SEEDS]
            rows.append(["*the paper's*", *(f"*{value}*" for value in theirs)])
    return _say("overview", results=results, methods=ran, origin=reading.origin(results), rows=rows)


def five_metrics(results: Results, *, methods: list[str]) -> str:
    rows = results.summary[results.summary.method.isin(results.ran(DATASET, methods))]
    rows = rows[rows.metric.str.removesuffix("_physical").isin(METRICS)]
    theirs = [
        paper.TABLE_1.get(row.metric, {}).get(row.target) if row.method == "ninden" else None
        for row in rows.itertuples()
    ]
    return _say("five_metrics", link=results.csv("five_metrics", rows.assign(paper=theirs)))


def parity(results: Results, *, methods: list[str]) -> str:
    panels = {}
    for method in results.ran(DATASET, methods):
        for target in means(results, method, "r2").index:
            r2 = results.scores(DATASET, method, target)["r2"]
            table = results.predictions[DATASET, method, target]
            typical = table["folds"] == np.argmin(abs(r2 - r2.mean()).to_numpy())
            panels[method, target] = tuple(table["scaled"][typical].T)
    figure = parity_plot(panels, "the paper's scale")
    for axes in figure.axes:
        limits = min(axes.get_xlim()[0], -0.04), max(axes.get_xlim()[1], 1.04)
        axes.set(xlim=limits, ylim=limits, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.suptitle(reading.origin(results).replace("`", ""))
    return _say("parity", results=results, figure=figure)


def ablations(results: Results, *, base: str, variants: list[str]) -> str:
    """Welch's test of each variant against the base, for each target and metric."""
    tests = [
        {"method": variant, "target": target, "metric": metric}
        | reading.change(results, variant, base, target, metric)
        for variant in results.ran(DATASET, variants)
        for target in means(results, variant, "r2").index
        for metric in METRICS
    ]
    if not tests:
        return ""
    table = pd.DataFrame(tests)
    table["p_bonferroni"] = table["p"].map(paper.ABLATIONS.corrected)
    r2 = table.query("metric == 'r2'")
    theirs = [paper.R2[t.method][t.target] - paper.R2[base][t.target] for t in r2.itertuples()]
    link = results.csv("ablations", table.assign(paper_difference=pd.Series(theirs, r2.index)))
    counts = [seeds(results, method) for method in (table["method"][0], base)]
    return _say("ablations", base=base, seeds=counts, r2=r2, link=link)
