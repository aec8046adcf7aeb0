"""What a run of the thermal study says of the paper's claims, and of ours."""

from dataclasses import asdict

import pandas as pd

from voxprop.evaluation.significance import Family
from voxprop.pipeline.report.findings import Claim, Finding, judged, listed, not_tested
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.studies.paired import Paired
from voxprop.studies.thermal import published as paper
from voxprop.studies.thermal import reading

MAIN = (paper.DATASET, "plates_varied")
# Some methods go by other names in the first experiment, where they learn from four plates.
OF_FOUR = {"code2vect": "code2vect_even"} | {
    name: f"{name}_4" for name in ("mean", "catboost", "voxprop", "coarse_scaled")
}
RIVALS = (
    *(("code2vect", rival) for rival in ("code2vect_13", "mean", "maxwell", "catboost")),
    *(("voxprop", rival) for rival in ("code2vect", "coarse_scaled")),
)
# For each pair of rivals, their names on each dataset where they are to be compared.
PLANNED = {
    pair: dict.fromkeys(MAIN, pair)
    | ({} if "code2vect_13" in pair else {paper.EVEN: tuple(OF_FOUR.get(m, m) for m in pair)})
    for pair in RIVALS
}
FAMILY = Family("this report (the paper makes none)", sum(map(len, PLANNED.values())))
_say = Prose(__file__, FAMILY=FAMILY, reading=reading)


def findings(results: Results, *, datasets: dict[str, str]) -> str:
    """The report's opening: the main errors, and a verdict on each claim.

    `datasets` describes each one.
    """
    shown = {name: text for name, text in datasets.items() if name in results.datasets}
    sizes = [_size(results, dataset) for dataset in shown]
    theirs = [paper.BY_DATASET.get(d, {}).get(n) for d, n in zip(shown, sizes, strict=True)]
    values = {"datasets": shown, "sizes": sizes, "theirs": theirs, "cell": _cell}
    return _say("findings", results=results, claims=claims(results), **values)


def evidence(results: Results) -> str:
    rows = [
        {"dataset": dataset, **asdict(_paired(results, dataset, pair))}
        for planned in PLANNED.values()
        for dataset, pair in planned.items()
        if not _missing(results, dataset, pair)
    ]
    table = pd.DataFrame(rows, columns=["dataset", *Paired.__annotations__])
    table["p_bonferroni"] = table["p"].map(FAMILY.corrected)
    return _say("evidence", link=results.csv("wilcoxon", table), claims=claims(results))


def claims(results: Results) -> list[Claim]:
    """The paper's, and then ours."""

    def compared(dataset: str, pair: tuple[str, ...]) -> Finding:
        if reason := _missing(results, dataset, pair):
            return not_tested(reason, dataset)
        return _paired(results, dataset, pair).finding(FAMILY, dataset, "{:.2%}")

    return [_reached(results, dataset) for dataset in (paper.EVEN, paper.DATASET)] + [
        _say.claim(
            "rivals", [compared(*case) for case in cases.items()], method=method, rival=rival
        )
        for (method, rival), cases in PLANNED.items()
    ]


def _reached(results: Results, dataset: str) -> Claim:
    """That the paper's error on its one test plate is typical, and owed to its method."""
    count, limit = max(paper.BY_DATASET[dataset].items())
    method = _name(dataset, "code2vect")
    pair = method, _name(dataset, "mean")
    if reason := _missing(results, dataset, pair):
        finding = not_tested(reason, dataset)
    elif (size := reading.size(results, dataset, method)) != count:
        finding = not_tested(f"`{method}` learnt from {size} plates", dataset)
    else:
        within = {name: reading.error(results, dataset, name) <= limit for name in pair}
        trivial = all(within.values()) and not _paired(results, dataset, pair).wins(FAMILY)
        found = _say(
            "within", results=results, dataset=dataset, names=pair, limit=limit, trivial=trivial
        )
        finding = not_tested(found, dataset) if trivial else judged(within[method], found, dataset)
    return _say.claim("reached", [finding], count=count, limit=limit, even=dataset == paper.EVEN)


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
