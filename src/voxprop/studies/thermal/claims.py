"""What a run of the thermal study says of the paper's claims, and of ours."""

from dataclasses import asdict

import pandas as pd

from voxprop.evaluation.significance import Family
from voxprop.pipeline.report import findings as stating
from voxprop.pipeline.report.findings import Claim, Finding, judged, listed, not_tested
from voxprop.pipeline.report.results import Results, markdown
from voxprop.studies.paired import Paired
from voxprop.studies.thermal import published as paper
from voxprop.studies.thermal import reading

MAIN = (paper.DATASET, "plates_varied")
# Some methods go by other names in the first experiment, where they learn from four plates.
OF_FOUR = {"code2vect": "code2vect_even"} | {
    name: f"{name}_4" for name in ("mean", "catboost", "voxprop", "coarse_scaled")
}
RIVALS = {
    ("code2vect", "code2vect_13"): "More training plates give a smaller error (its table 1).",
    ("code2vect", "mean"): "Topology predicts K22 better than the training mean does.",
    ("code2vect", "maxwell"): "Topology predicts K22 better than Maxwell's formula does.",
    ("code2vect", "catboost"): "Code2Vect is more accurate than CatBoost on the same features.",
    ("voxprop", "code2vect"): "`voxprop` is more accurate than the paper's method.",
    ("voxprop", "coarse_scaled"): "What `voxprop` learns is worth more than one fitted constant.",
}
# For each pair of rivals, their names on each dataset where they are to be compared.
PLANNED = {
    pair: dict.fromkeys(MAIN, pair)
    | ({} if "code2vect_13" in pair else {paper.EVEN: tuple(OF_FOUR.get(m, m) for m in pair)})
    for pair in RIVALS
}
FAMILY = Family("this report (the paper makes none)", sum(map(len, PLANNED.values())))


def findings(results: Results, *, datasets: dict[str, str]) -> str:
    """The report's opening: the main errors, and a verdict on each claim.

    `datasets` describes each one.
    """
    methods = {
        "mean": "the training mean",
        "code2vect": "the paper's method",
        "coarse": "a coarse solve, with nothing learnt",
        "coarse_scaled": "that solve times one fitted constant",
        "voxprop": "that solve with a learnt correction",
    }
    shown = [name for name in datasets if name in results.datasets]
    rows = [
        [f"`{method}`: {text}", *(_cell(results, dataset, method) for dataset in shown)]
        for method, text in methods.items()
    ]
    sizes = [_size(results, dataset) for dataset in shown]
    theirs = (paper.BY_DATASET.get(d, {}).get(n) for d, n in zip(shown, sizes, strict=True))
    rows.append(["*the paper's, on one test plate*", *(f"*{e:.1%}*" if e else "–" for e in theirs)])
    return "\n\n".join(
        [
            "## Findings",
            "The mean relative error of K22, the conductivity along y, on plates that were not "
            "trained on:",
            markdown(["method", *(f"`{d}`" for d in shown)], [["training plates", *sizes], *rows]),
            "\n".join(f"- `{d}`: {datasets[d]}; {reading.origin(results, d)}." for d in shown),
            stating.overview(claims(results)),
            "Each verdict has its rule and its figures under [Evidence](#evidence).",
        ]
    )


def evidence(results: Results) -> str:
    rows = [
        {"dataset": dataset, **asdict(_paired(results, dataset, pair))}
        for planned in PLANNED.values()
        for dataset, pair in planned.items()
        if not _missing(results, dataset, pair)
    ]
    table = pd.DataFrame(rows, columns=["dataset", *Paired.__annotations__])
    table["p_bonferroni"] = table["p"].map(FAMILY.corrected)
    return "\n\n".join(
        [
            "## Evidence",
            "Two methods are compared by Wilcoxon's two-sided signed-rank test of their relative "
            "errors, plate by plate, each the mean over the draws. The errors shown are the means, "
            f"and {results.csv('wilcoxon', table)} has the tests. {FAMILY.note}",
            stating.details(claims(results)),
        ]
    )


def claims(results: Results) -> list[Claim]:
    """The paper's, and then ours."""

    def compared(dataset: str, pair: tuple[str, ...]) -> Finding:
        if reason := _missing(results, dataset, pair):
            return not_tested(reason, dataset)
        return _paired(results, dataset, pair).finding(FAMILY, dataset, "{:.2%}")

    return [
        _reached(results, paper.EVEN, "almost even plates", "the paper's section 3.2"),
        _reached(results, paper.DATASET, "plates", "its section 3.3"),
        *(
            Claim(
                statement,
                f"`{method}` has significantly smaller errors than `{rival}`",
                [compared(*case) for case in PLANNED[method, rival].items()],
            )
            for (method, rival), statement in RIVALS.items()
        ),
    ]


def _reached(results: Results, dataset: str, plates: str, source: str) -> Claim:
    """That the paper's error on its one test plate is typical."""
    count, limit = max(paper.BY_DATASET[dataset].items())
    method, mean = (_name(dataset, name) for name in ("code2vect", "mean"))
    if reason := _missing(results, dataset, (method,)):
        finding = not_tested(reason, dataset)
    elif (size := reading.size(results, dataset, method)) != count:
        finding = not_tested(f"`{method}` learnt from {size} plates", dataset)
    else:
        figures = "; ".join(
            f"`{name}` has {reading.error(results, dataset, name):.2%}, and is within the paper's "
            f"error in {reading.within(results, dataset, name, limit):.0%} of single predictions"
            for name in (method, mean)
            if (dataset, name) in results.runs
        )
        finding = judged(reading.error(results, dataset, method) <= limit, figures, dataset)
    statement = f"From {count} {plates}, Code2Vect predicts K22 within {limit:.1%} ({source})."
    return Claim(statement, "the mean relative error is no larger", [finding])


def _paired(results: Results, dataset: str, pair: tuple[str, ...]) -> Paired:
    return Paired.of({m: reading.errors(results, dataset, m).mean(axis=1) for m in pair})


def _missing(results: Results, dataset: str, methods: tuple[str, ...]) -> str:
    """Why some of these scores are lacking, if any are."""
    if dataset not in results.datasets:
        return "this dataset was not run"
    lacking = [f"`{method}`" for method in methods if (dataset, method) not in results.runs]
    return f"{listed(lacking)} did not run" if lacking else ""


def _name(dataset: str, method: str) -> str:
    return OF_FOUR.get(method, method) if dataset == paper.EVEN else method


def _cell(results: Results, dataset: str, method: str) -> str:
    name = _name(dataset, method)
    return (
        f"{reading.error(results, dataset, name):.2%}" if (dataset, name) in results.runs else "–"
    )


def _size(results: Results, dataset: str) -> int:
    defined = results.params["method"][results.job.subject][_name(dataset, "code2vect")]
    return (results.study["split"]["options"] | defined.get("split", {}))["size"]
