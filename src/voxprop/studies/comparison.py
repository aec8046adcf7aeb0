"""Report sections that compare methods with each other, and with a paper's published scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from voxprop.evaluation.metrics import METRICS
from voxprop.evaluation.significance import Family, wilcoxon
from voxprop.pipeline.report.results import Results, markdown
from voxprop.pipeline.schema import known
from voxprop.runtime.code import resolve
from voxprop.studies.published import Paper

_NO_PAPER = Paper("", "", (), {})


def _main(
    results: Results, dataset: str, omit: Sequence[str], also: Sequence[str] = ()
) -> list[str]:
    """Variants of a method are left to the sections that explain them."""
    defined = results.params["method"][results.job.subject]
    ran = (method for name, method in results.runs if name == dataset)
    return [m for m in ran if m in also or ("like" not in defined[m] and m not in omit)]


def first_folds(count: int) -> str:
    return "the first fold" if count == 1 else f"the first {count} folds"


def tables(
    results: Results,
    *,
    metric: str,
    title: str,
    paper: str | None = None,
    omit: Sequence[str] = (),
    also: Sequence[str] = (),
) -> str:
    """A table for each dataset. `paper` is the name of a Paper to set beside it.

    It has the methods that are not `like` another, less those in `omit`, and those in `also`.
    """
    known(metric, METRICS, "metric")
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    targets = list(results.study["targets"])
    parts = [f"## {title}", "The mean over the test folds ± the standard deviation between them."]
    if paper:
        parts.append(f'*Rows in italics are not ours*: they are from "{theirs.title}".')
    for dataset in results.datasets:
        ours, rows = _main(results, dataset, omit, also), []
        for method in dict.fromkeys([*ours, *theirs.figures.get((dataset, metric), {})]):
            if method in ours:
                cells = (results.shown(dataset, method, target, metric) for target in targets)
                folds = results.runs[dataset, method]["folds"]
                rows.append([f"`{method}`" + (f", {first_folds(folds)}" if folds else ""), *cells])
            if published := theirs.row(dataset, metric, method, targets):
                rows.append([f"*{method}, the paper's*", *published])
        parts.append(f"**{dataset}**: {results.origin(dataset)}.{theirs.number(dataset, metric)}")
        parts.append(markdown(["method", *targets], rows))
    return "\n\n".join(parts)


def paired_tests(
    results: Results,
    *,
    methods: list[str],
    against: Mapping[str, list[str]] | None = None,
    paper: str | None = None,
    omit: Sequence[str] = (),
) -> pd.DataFrame:
    """The tests of `signed_ranks`, a row for each.

    The columns are `dataset`, `method`, `against`, `target`, those of `wilcoxon`, and the `family`.
    """
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    cases = [
        (dataset, method, other, target)
        for method in methods
        for dataset in results.datasets
        for other in (against or {}).get(method) or _main(results, dataset, omit)
        for target in results.study["targets"]
        if other != method and len(results.ran(dataset, [method, other])) == 2
        if {(dataset, method, target), (dataset, other, target)} <= results.predictions.keys()
    ]
    aligned = [
        results.errors(dataset, method, target).align(
            results.errors(dataset, other, target), "inner"
        )
        for dataset, method, other, target in cases
    ]
    published = theirs.tests
    shared = [m == theirs.method and (d, other, t) in published for d, m, other, t in cases]
    families = {
        True: Family("the paper's tables", len(published)),
        False: Family("voxprop's own comparisons", shared.count(False)),
    }
    tests = pd.DataFrame(cases, columns=["dataset", "method", "against", "target"]).join(
        wilcoxon([(first.to_numpy(), second.to_numpy()) for first, second in aligned])
    )
    return tests.assign(family=[families[each] for each in shared], in_paper=shared)


def signed_ranks(results: Results, *, paper: str | None = None, **options: Any) -> str:
    """Wilcoxon tests of each of `methods` against those that `against` lists for it, or all others.

    The tests that the `paper` has are corrected for its number of tests, and the rest for theirs.
    """
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    tests = paired_tests(results, paper=paper, **options)
    if tests.empty:
        return ""
    saved = tests.assign(
        family=[f"{each.size} tests of {each.name}" for each in tests.family],
        p_corrected=[t.family.corrected(t.p) for t in tests.itertuples()],
        p_two_sided_corrected=[t.family.corrected(t.p_two_sided) for t in tests.itertuples()],
    )
    parts = [
        "## Wilcoxon tests",
        "One-sided signed-rank tests that the first method has the smaller mean absolute error, "
        "structure by structure, on the test folds that both have. Bold is significant. Where the "
        "second method tends to be the better, ↑ and the two-sided p follow. Uncorrected values "
        f"are in {results.csv('wilcoxon', saved.drop(columns='in_paper'))}.",
    ]
    for in_paper in (True, False):
        if (block := tests[tests.in_paper == in_paper]).empty:
            continue
        beside, family = theirs if in_paper else _NO_PAPER, block.family.iloc[0]
        italics = " *Rows in italics are the paper's*, corrected in the same way." * in_paper
        parts += [f"### Tests of {family.name}", f"{family.note}{italics} {_two_sided(block)}"]
        for dataset, rows in block.groupby("dataset", sort=False):
            parts.append(f"**{dataset}**: {results.origin(dataset)}.{beside.number(dataset, 'p')}")
            parts.append(_p_values(rows, list(results.study["targets"]), beside))
    return "\n\n".join(parts)


def _two_sided(tests: pd.DataFrame) -> str:
    family = tests.family.iloc[0]
    one, two = tests.p.map(family.significant), tests.p_two_sided.map(family.significant)
    return (
        f"Of the {len(tests)} that ran, {one.sum()} favour the first method significantly. "
        f"Two-sided, it is favoured in {(two & one).sum()}, and the second method in "
        f"{(two & ~one).sum()}."
    )


def _p_values(tests: pd.DataFrame, targets: list[str], paper: Paper) -> str:
    dataset, family, published = tests.dataset.iloc[0], tests.family.iloc[0], paper.tests
    rows = []
    for (method, other), block in tests.groupby(["method", "against"], sort=False):
        cells = {
            test.target: family.cell(test.p)
            + (f" ↑ {family.cell(test.p_two_sided)}" if test.p_reverse < test.p else "")
            for test in block.itertuples()
        }
        rows.append([f"`{method}` against `{other}`", *(cells.get(t, "–") for t in targets)])
        theirs = [published.get((dataset, other, target)) for target in targets]
        if any(p is not None for p in theirs):
            rows.append(
                ["*the paper's*", *("–" if p is None else f"*{family.cell(p)}*" for p in theirs)]
            )
    return markdown(["corrected p", *targets], rows)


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
    parts = []
    for dataset in results.datasets:
        if not (ran := results.ran(dataset, variants)):
            continue
        folds = shared_folds(results, dataset, [*results.ran(dataset, [base]), *ran])
        scored = {target for d, m, target in results.predictions if d == dataset and m in ran}
        targets, rows = [t for t in results.study["targets"] if t in scored], []
        for method, description in ({base: f"`{base}`"} | variants).items():
            if method in (base, *ran):
                cells = (results.shown(dataset, method, t, folds=folds) for t in targets)
                rows.append([description, *cells])
            if published := theirs.row(dataset, "sensitivity", method, targets):
                rows.append([f"*{description}, the paper's*", *published])
        extent = f" Ours are from {first_folds(folds)}." if folds else ""
        parts += [f"**{dataset}**: {results.origin(dataset)}.{extent}"]
        parts += [markdown(["R²", *targets], rows)]
    return "\n\n".join([f"## {title}", text, *parts]) if parts else ""


def shared_folds(results: Results, dataset: str, methods: Sequence[str]) -> int | None:
    """How many of the first folds all these methods were scored on; None for every fold."""
    return min(filter(None, (results.runs[dataset, m]["folds"] for m in methods)), default=None)
