"""Report sections that compare methods with each other, and with a paper's published scores."""

from collections.abc import Sequence

import pandas as pd

from voxprop.evaluation.metrics import METRICS
from voxprop.evaluation.significance import Family, wilcoxon
from voxprop.pipeline.report.results import Results, markdown
from voxprop.pipeline.schema import known
from voxprop.runtime.code import resolve
from voxprop.studies.published import Paper

_NO_PAPER = Paper("", "", (), {})


def _main(results: Results, dataset: str, omit: Sequence[str]) -> list[str]:
    """Variants of a method are left to the sections that explain them."""
    defined = results.params["method"][results.job.subject]
    ran = (method for name, method in results.runs if name == dataset)
    return [method for method in ran if "like" not in defined[method] and method not in omit]


def tables(
    results: Results, *, metric: str, title: str, paper: str | None = None, omit: Sequence[str] = ()
) -> str:
    """A table for each dataset. `paper` is the name of a Paper to set beside it."""
    known(metric, METRICS, "metric")
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    targets = list(results.study["targets"])
    parts = [f"## {title}", "The mean over the test folds ± the standard deviation between them."]
    if paper:
        parts.append(f'*Rows in italics are not ours*: they are from "{theirs.title}".')
    for dataset in results.datasets:
        ours, rows = _main(results, dataset, omit), []
        for method in dict.fromkeys([*ours, *theirs.figures.get((dataset, metric), {})]):
            if method in ours:
                cells = (results.shown(dataset, method, target, metric) for target in targets)
                rows.append([f"`{method}`", *cells])
            if published := theirs.row(dataset, metric, method, targets):
                rows.append([f"*{method}, the paper's*", *published])
        parts.append(f"**{dataset}**: {results.origin(dataset)}.{theirs.number(dataset, metric)}")
        parts.append(markdown(["method", *targets], rows))
    return "\n\n".join(parts)


def signed_ranks(
    results: Results, *, methods: list[str], paper: str | None = None, omit: Sequence[str] = ()
) -> str:
    """Wilcoxon tests of each of `methods` against every other, corrected all together."""
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    targets = list(results.study["targets"])
    cases = [
        (dataset, method, other, target)
        for method in methods
        for dataset in results.datasets
        for other in _main(results, dataset, omit)
        for target in targets
        if other != method and results.ran(dataset, [method])
        if {(dataset, method, target), (dataset, other, target)} <= results.predictions.keys()
    ]
    if not cases:
        return ""
    aligned = [
        results.errors(dataset, method, target).align(
            results.errors(dataset, other, target), "inner"
        )
        for dataset, method, other, target in cases
    ]
    tests = pd.DataFrame(cases, columns=["dataset", "method", "against", "target"]).join(
        wilcoxon([(first.to_numpy(), second.to_numpy()) for first, second in aligned])
    )
    tests["p_bonferroni"] = tests.p.map(Family("this section", len(tests)).corrected)
    parts = [
        "## Wilcoxon tests",
        "One-sided signed-rank tests that a method has the smaller mean absolute error, structure "
        f"by structure. The p-values are Bonferroni-corrected for all {len(tests)} tests. Bold is "
        "below 0.05; ↑ marks where the other method is better on most structures. Uncorrected "
        f"values are in {results.csv('wilcoxon', tests)}."
        + (" *Rows in italics are the paper's*, and are not corrected." if paper else ""),
    ]
    for (dataset, method), block in tests.groupby(["dataset", "method"], sort=False):
        beside = theirs if method == theirs.method else _NO_PAPER
        cells = {
            (test.against, test.target): _p_value(test.p_bonferroni, test.median_difference)
            for test in block.itertuples()
        }
        rows = []
        for other in block["against"].unique():
            rows.append([f"`{other}`", *(cells.get((other, target), "–") for target in targets)])
            if published := beside.row(dataset, "p", other, targets):
                rows.append([f"*{other}, the paper's*", *published])
        parts.append(f"**{dataset}**: {results.origin(dataset)}.{beside.number(dataset, 'p')}")
        parts.append(markdown([f"`{method}` against", *targets], rows))
    return "\n\n".join(parts)


def variants(
    results: Results,
    *,
    title: str,
    text: str,
    base: str,
    variants: dict[str, str],
    paper: str | None = None,
) -> str:
    """R² of `base` and of the methods that `variants` describes, on the folds that they all have.

    `paper` sets its rows of the kind `sensitivity` beside them.
    """
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    targets, parts = list(results.study["targets"]), []
    for dataset in results.datasets:
        if not (ran := results.ran(dataset, variants)):
            continue
        folds = min(filter(None, (results.runs[dataset, m]["folds"] for m in ran)), default=None)
        rows = []
        for method, description in ({base: f"`{base}`"} | variants).items():
            if method in (base, *ran):
                cells = (results.shown(dataset, method, t, folds=folds) for t in targets)
                rows.append([description, *cells])
            if published := theirs.row(dataset, "sensitivity", method, targets):
                rows.append([f"*{description}, the paper's*", *published])
        extent = f" Ours are from {folds} of the test folds." if folds else ""
        parts += [f"**{dataset}**: {results.origin(dataset)}.{extent}"]
        parts += [markdown(["R²", *targets], rows)]
    return "\n\n".join([f"## {title}", text, *parts]) if parts else ""


def _p_value(p: float, median_difference: float) -> str:
    return (f"**{p:.2g}**" if p < 0.05 else f"{p:.2g}") + (" ↑" if median_difference > 0 else "")
