"""Tables of scores, and tests between methods."""

import numpy as np
import pandas as pd

from voxprop.evaluation.metrics import METRICS
from voxprop.evaluation.significance import wilcoxon
from voxprop.pipeline.results import Results, markdown
from voxprop.pipeline.schema import known
from voxprop.runtime.code import resolve


def _is_variant(results: Results, method: str) -> bool:
    """Variants of a method are shown by the sections that explain them."""
    return "like" in results.params["method"][results.job.subject][method]


def tables(results: Results, *, metric: str, title: str, paper: str | None = None) -> str:
    """A table for each dataset. `paper` is the import path of a Paper to set beside it."""
    theirs = resolve(paper) if paper else None
    targets = list(results.study["targets"])
    parts = [f"## {title}", "The mean over the test folds ± the standard deviation between them."]
    if theirs:
        parts.append(f'*Rows in italics are not ours*: they are from "{theirs.title}".')
    scores = results.summary[results.summary["metric"] == known(metric, METRICS, "metric")]
    scores = scores[[not _is_variant(results, method) for method in scores["method"]]]
    for dataset, ours in scores.groupby("dataset", sort=False):
        published = theirs.figures.get((dataset, metric), {}) if theirs else {}
        cells = {(r.method, r.target): f"{r.mean:.3f} ± {r.std:.3f}" for r in ours.itertuples()}
        rows = []
        for method in dict.fromkeys([*ours["method"], *published]):
            if method in ours["method"].array:
                rows.append([f"`{method}`", *(cells.get((method, t), "–") for t in targets)])
            if theirs and method in published:
                values = dict(zip(theirs.targets, published[method], strict=True))
                shown = [f"*{values[t]:g}*" if t in values else "–" for t in targets]
                rows.append([f"*{method}, the paper's*", *shown])
        parts += [
            f"**{dataset}**: {results.origin(dataset)}.",
            markdown(["method", *targets], rows),
        ]
    return "\n\n".join(parts)


def protocol(results: Results, *, paper: str) -> str:
    return f"## How this differs from the paper\n\n{resolve(paper).protocol}"


def signed_ranks(results: Results, *, methods: list[str]) -> str:
    """Wilcoxon tests of each of `methods` against every other, corrected all together."""
    for method in methods:
        known(method, results.params["method"][results.job.subject], "method")
    errors = {
        key: pd.Series(np.abs(table["predicted"] - table["true"]).mean(axis=1))
        .groupby(table["samples"])
        .mean()
        for key, table in results.predictions.items()
    }
    cases = [
        (dataset, method, other, target)
        for method in methods
        for dataset, other, target in errors
        if other != method and (dataset, method, target) in errors
        if not _is_variant(results, other)
    ]
    if not cases:
        return ""
    aligned = [errors[d, m, t].align(errors[d, other, t], join="inner") for d, m, other, t in cases]
    tests = pd.DataFrame(cases, columns=["dataset", "method", "against", "target"]).join(
        wilcoxon([(ours.to_numpy(), theirs.to_numpy()) for ours, theirs in aligned])
    )
    parts = [
        "## Wilcoxon tests",
        "One-sided signed-rank tests that a method has the smaller mean absolute error, structure "
        f"by structure. The p-values are Bonferroni-corrected for all {len(tests)} tests. Bold is "
        "below 0.05; ↑ marks where the other method is better on most structures. Uncorrected "
        f"values are in {results.csv('wilcoxon', tests)}.",
    ]
    targets = list(results.study["targets"])
    for (dataset, method), block in tests.groupby(["dataset", "method"], sort=False):
        cells = {
            (test.against, test.target): _p_value(test.p_bonferroni, test.median_difference)
            for test in block.itertuples()
        }
        rows = [
            [f"`{other}`", *(cells.get((other, target), "–") for target in targets)]
            for other in block["against"].unique()
        ]
        parts.append(f"**{dataset}**: {results.origin(dataset)}.")
        parts.append(markdown([f"`{method}` against", *targets], rows))
    return "\n\n".join(parts)


def _p_value(p: float, median_difference: float) -> str:
    return (f"**{p:.2g}**" if p < 0.05 else f"{p:.2g}") + (" ↑" if median_difference > 0 else "")
