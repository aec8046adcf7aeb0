"""The opening of the stiffness report: what was found, the terms that it uses, and the evidence."""

from collections.abc import Mapping, Sequence

from voxprop.pipeline.report.findings import details, listed, overview
from voxprop.pipeline.report.results import Results, markdown
from voxprop.studies.comparison import first_folds
from voxprop.studies.stiffness import claims
from voxprop.studies.stiffness.evidence import COUPLINGS, Evidence, evidence
from voxprop.studies.stiffness.published import PAPER

_HEADLINE = ("fabric", "tda", "cnn", "coarse", "voxprop")


def verdicts(
    results: Results,
    *,
    methods: Mapping[str, str] | None = None,
    datasets: Mapping[str, str] | None = None,
) -> str:
    """`methods` and `datasets` define each by name; those that did not run are left out."""
    given = evidence(results)
    theirs, ours = claims.of_the_paper(given), claims.of_our_own(given)
    families = dict.fromkeys(test.family for test in given[0].tests.values())
    corrected = " or ".join(f"the {family.size} tests of {family.name}" for family in families)
    return "\n\n".join(
        [
            "## What was found",
            f'This study repeats "{PAPER.title}". That paper\'s main result is on the couplings: '
            "the twelve components of the stiffness that tie a shear to a normal strain or to "
            "another shear. The table has their R² on structures that a model has not seen, which "
            "is 1 for exact values and 0 for the mean. [The methods](#methods-and-data) are below.",
            _headline(given),
            "The paper's claims, each judged by [a stated rule](#evidence):",
            overview(theirs),
            "Claims that the paper does not make:",
            overview(ours),
            *_terms(results, methods or {}, datasets or {}),
            "## Evidence",
            "Where fewer structures or a shorter training than "
            "[the paper's](#how-this-differs-from-the-paper) could have caused an outcome, the "
            "claim counts as not tested."
            + (
                " Each p is that of the [Wilcoxon tests](#wilcoxon-tests), Bonferroni-corrected "
                f"for {corrected}."
            )
            * bool(families),
            details([*theirs, *ours]),
        ]
    )


def _headline(given: Sequence[Evidence]) -> str:
    results = given[0].results
    methods = [method for method in _HEADLINE if any(on.ran([method]) for on in given)]
    rows = []
    for on in given:
        cells = [results.shown(on.dataset, m, COUPLINGS).partition(" ±")[0] for m in methods]
        for place, method in enumerate(methods):
            if on.ran([method]) and (folds := results.runs[on.dataset, method]["folds"]):
                cells[place] += f" ({first_folds(folds)})"
        published = PAPER.row(on.dataset, "r2", "tda", [COUPLINGS]) or ["–"]
        rows.append([on.dataset, len(results.tested(on.dataset)), *cells, *published])
    header = ["dataset", "structures", *(f"`{method}`" for method in methods), "*the paper's tda*"]
    return markdown(header, rows)


def _terms(results: Results, methods: Mapping[str, str], datasets: Mapping[str, str]) -> list[str]:
    ran = {method for _, method in results.runs}
    tables = {
        "method": [[f"`{name}`", text] for name, text in methods.items() if name in ran],
        "dataset": [[name, text] for name, text in datasets.items() if name in results.datasets],
        "target group": [
            [name, listed(components) if len(components) < 21 else "All 21 components."]
            for name, components in results.study["targets"].items()
        ],
    }
    return [
        "## Methods and data",
        *(markdown([kind, "what it is"], rows) for kind, rows in tables.items() if rows),
        f"Components are in Voigt's notation. The group {COUPLINGS} holds the couplings, and "
        f"{listed(claims.DIAGONAL)} are the diagonal groups. The baselines are "
        f"{listed(f'`{method}`' for method in claims.BASELINES)}. R² is averaged over a group's "
        "components, and over the test folds of a cross-validation.",
    ]
