"""What a run of the electrode study says of the paper's claims, and of ours."""

import math
from dataclasses import asdict

import pandas as pd

from voxprop.evaluation.significance import Family
from voxprop.pipeline import fitting
from voxprop.pipeline.report.findings import Claim, Finding, judged, listed, not_tested
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.properties.electrode import UNITS
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode import reading
from voxprop.studies.electrode.reading import DATASET, means
from voxprop.studies.paired import Paired

ACTIVE = "tpb_active"
RIVALS = (("ninden", "fractions"), ("voxprop", "ninden"), ("voxprop", "coarse_scaled"))
# Each pair of rivals on each quantity, and Ni against the two other phases.
ADDED = Family("the comparisons that this report adds", len(RIVALS) * len(UNITS) + 2)
_say = Prose(__file__, ACTIVE=ACTIVE, ADDED=ADDED, paper=paper)


def findings(results: Results) -> str:
    """The report's opening: the main figures, and a verdict on each claim."""
    r2 = {method: means(results, method, "r2") for _, method in results.runs}
    run = results.runs.get((DATASET, "voxprop"))
    return _say(
        "findings",
        origin=reading.origin(results),
        r2={method: values for method, values in r2.items() if len(values) == len(UNITS)},
        model=sum(reading.seconds(results, "voxprop", run["descriptors"])) if run else None,
        direct=reading.seconds_to_measure(results),
        count=results.params["dataset"][DATASET]["samples"],
        claims=claims(results),
    )


def evidence(results: Results) -> str:
    rows = [{"target": key[2], **asdict(test)} for key, test in _paired(results).items()]
    table = pd.DataFrame(rows, columns=["target", *Paired.__annotations__])
    table["p_bonferroni"] = table["p"].map(ADDED.corrected)
    return _say("evidence", link=results.csv("wilcoxon", table), claims=claims(results))


def claims(results: Results) -> list[Claim]:
    """The paper's, and then ours."""
    tests = _paired(results)

    def compared(method: str, rival: str, target: str) -> Finding:
        if test := tests.get((method, rival, target)):
            return test.finding(ADDED, target, f"{{:.3g}} {UNITS[target]}".strip())
        return not_tested(_missing(results, [method, rival], [target]), target)

    targets = results.study["targets"]
    return [
        _say.claim("accuracy", [_accuracy(results)]),
        _say.claim("loss", [_loss(results, f"without_{phase}") for phase in ("pore", "ysz", "ni")]),
        _say.claim("nickel", [_nickel(results)]),
        _say.claim("importance", [_importance(results)]),
        *(
            _say.claim("rivals", [compared(m, rival, t) for t in targets], method=m, rival=rival)
            for m, rival in RIVALS
        ),
    ]


def _paired(results: Results) -> dict[tuple[str, str, str], Paired]:
    return {
        (*pair, target): Paired.of({m: results.errors(DATASET, m, target) for m in pair})
        for pair in RIVALS
        for target in results.study["targets"]
        if not _missing(results, list(pair), [target])
    }


def _missing(results: Results, methods: list[str], targets: list[str]) -> str:
    """Why some of these scores are lacking, if any are."""
    for method in methods:
        if lacking := [t for t in targets if (DATASET, method, t) not in results.predictions]:
            some = f" for {listed(lacking)}" if (DATASET, method) in results.runs else ""
            return f"`{method}` was not run{some}"
    return ""


def _on_ninden(results: Results, holds: bool, figures: str, where: str = "") -> Finding:
    """Only a network of the paper's size can test what the paper says of it."""
    settings = fitting.tuned_settings(results.job, results.runs[DATASET, "ninden"])
    if settings["image_width"] < paper.WIDTHS["image_width"][0]:
        return not_tested(_say("narrow", found=figures), where)
    return judged(holds, figures, where)


def _accuracy(results: Results) -> Finding:
    if reason := _missing(results, ["ninden"], list(UNITS)):
        return not_tested(reason)
    r2, r = (means(results, "ninden", metric).mean() for metric in ("r2", "pearson"))
    return _on_ninden(results, r2 >= paper.MEAN_R2, _say("reached", r2=r2, r=r))


def _loss(results: Results, variant: str) -> Finding:
    if reason := _missing(results, [variant, "ninden"], [ACTIVE]):
        return not_tested(reason, variant)
    test = reading.change(results, variant, "ninden", ACTIVE)
    if math.isnan(test["p"]):
        return not_tested("Welch's test needs several seeds", variant)
    holds = test["difference"] < 0 and paper.ABLATIONS.significant(test["p"])
    return _on_ninden(results, holds, _say("lost", test=test), variant)


def _nickel(results: Results) -> Finding:
    others = ["without_ysz", "without_pore"]
    if reason := _missing(results, ["without_ni", *others, "ninden"], [ACTIVE]):
        return not_tested(reason)
    tests = {other: reading.change(results, "without_ni", other, ACTIVE) for other in others}
    if any(math.isnan(test["p"]) for test in tests.values()):
        return not_tested("Welch's test needs several seeds")
    holds = all(t["difference"] < 0 and ADDED.significant(t["p"]) for t in tests.values())
    return _on_ninden(results, holds, _say("differs", tests=tests))


def _importance(results: Results) -> Finding:
    if (found := reading.search_of(results, "ninden")) is None:
        return not_tested("there was no search")
    count = sum(trial["phase"] == "random" for trial in found["trials"])
    if count < paper.RANDOM_TRIALS:
        return not_tested(f"there were {count} random trials, of the paper's {paper.RANDOM_TRIALS}")
    ranked = sorted(found["importances"].items(), key=lambda item: -item[1])[:2]
    holds = {name for name, _ in ranked} == set(paper.MOST_IMPORTANT)
    return _on_ninden(results, holds, _say("ranked", ranked=ranked))
