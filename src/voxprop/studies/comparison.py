"""Report sections that compare methods with each other, and with a paper's published scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from voxprop.evaluation.metrics import METRICS
from voxprop.evaluation.significance import Family, wilcoxon
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.pipeline.schema import known
from voxprop.runtime.code import resolve
from voxprop.studies.published import Paper

_NO_PAPER = Paper("", "", (), {})
_say = Prose(__file__)


def _main(
    results: Results, dataset: str, omit: Sequence[str], also: Sequence[str] = ()
) -> list[str]:
    """Variants of a method are left to the sections that explain them."""
    defined = results.params["method"][results.job.subject]
    ran = (method for name, method in results.runs if name == dataset)
    return [m for m in ran if m in also or ("like" not in defined[m] and m not in omit)]


def tables(
    results: Results,
    *,
    metric: str,
    title: str,
    paper: str | None = None,
    omit: Sequence[str] = (),
    also: Sequence[str] = (),
    inline: bool = True,
) -> str:
    """A CSV file and, if `inline`, a table for each dataset. `paper` names a Paper to add.

    They have the methods that are not `like` another, less those in `omit`, and those in `also`.
    """
    known(metric, METRICS, "metric")
    theirs: Paper = resolve(paper) if paper else _NO_PAPER
    methods = {dataset: _main(results, dataset, omit, also) for dataset in results.datasets}
    rows = results.summary[results.summary.metric == metric]
    rows = rows[[row.method in methods[row.dataset] for row in rows.itertuples()]]
    published = [theirs.figure(r.dataset, metric, r.method, r.target) for r in rows.itertuples()]
    link = results.csv(metric, rows.assign(paper=published))
    values = {"title": title, "metric": metric, "targets": list(results.study["targets"])}
    return _say(
        "tables", results=results, paper=theirs, methods=methods, link=link, inline=inline, **values
    )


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
    rows = list(tests.itertuples())
    published = [theirs.figure(t.dataset, "p", t.against, t.target) for t in rows]
    saved = tests.drop(columns="in_paper").assign(
        family=[f"{each.size} tests of {each.name}" for each in tests.family],
        p_corrected=[t.family.corrected(t.p) for t in rows],
        p_two_sided_corrected=[t.family.corrected(t.p_two_sided) for t in rows],
        paper_p_corrected=[
            t.family.corrected(p) if t.in_paper else None
            for t, p in zip(rows, published, strict=True)
        ],
    )
    counts = []
    for family, block in tests.groupby("family", sort=False):
        one, two = block.p.map(family.significant), block.p_two_sided.map(family.significant)
        counts.append((family, len(block), one.sum(), (two & one).sum(), (two & ~one).sum()))
    return _say("signed_ranks", link=results.csv("wilcoxon", saved), counts=counts)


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
    cases = []
    for dataset in results.datasets:
        if ran := results.ran(dataset, variants):
            folds = shared_folds(results, dataset, [*results.ran(dataset, [base]), *ran])
            scored = {target for d, m, target in results.predictions if d == dataset and m in ran}
            targets = [target for target in results.study["targets"] if target in scored]
            cases.append((dataset, [base, *ran], folds, targets))
    words = {"title": title, "text": text, "descriptions": {base: f"`{base}`"} | variants}
    return _say("variants", results=results, paper=theirs, cases=cases, **words) if cases else ""


def shared_folds(results: Results, dataset: str, methods: Sequence[str]) -> int | None:
    """How many of the first folds all these methods were scored on; None for every fold."""
    return min(filter(None, (results.runs[dataset, m]["folds"] for m in methods)), default=None)
