"""The opening of the stiffness report: what was found, the terms that it uses, and the evidence."""

from collections.abc import Mapping
from contextlib import suppress

from voxprop.pipeline.report.findings import first_folds
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.studies.stiffness import claims
from voxprop.studies.stiffness.evidence import COUPLINGS, Evidence, UntestedError, evidence
from voxprop.studies.stiffness.published import PAPER

_SOLVED = ("coarse", "voxprop")
_HEADLINE = ("fabric", "tda", "cnn", *_SOLVED)
_say = Prose(__file__, COUPLINGS=COUPLINGS, PAPER=PAPER, claims=claims)


def verdicts(
    results: Results,
    *,
    methods: Mapping[str, str] | None = None,
    datasets: Mapping[str, str] | None = None,
) -> str:
    """`methods` and `datasets` define each by name; those that did not run are left out."""
    given, unsolved = evidence(results), []
    for on in given:
        with suppress(UntestedError):
            unsolved.append((on, on.r2(["no_coarse", "tda"])))
    ran = {method for _, method in results.runs}
    headline = [method for method in _HEADLINE if method in ran]
    return _say(
        "verdicts",
        results=results,
        given=given,
        unsolved=unsolved,
        headline=headline,
        rows=[_row(on, headline) for on in given],
        theirs=claims.of_the_paper(given),
        ours=claims.of_our_own(given),
        methods={name: text for name, text in (methods or {}).items() if name in ran},
        datasets=datasets or {},
    )


def _row(on: Evidence, methods: list[str]) -> list[object]:
    cells = dict.fromkeys(methods, "–")
    for method in on.ran(m for m in methods if m not in _SOLVED or not on.full_resolution):
        folds = on.results.runs[on.dataset, method]["folds"]
        cells[method] = on.results.shown(on.dataset, method, COUPLINGS).partition(" ±")[0]
        cells[method] += f" ({first_folds(folds)})" if folds else ""
    published = PAPER.row(on.dataset, "r2", "tda", [COUPLINGS]) or ["–"]
    return [on.dataset, len(on.results.tested(on.dataset)), *cells.values(), *published]
