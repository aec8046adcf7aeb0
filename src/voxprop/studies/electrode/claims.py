"""What a run of the electrode study says of the paper's claims, and of ours."""

import math
from dataclasses import asdict

import pandas as pd

from voxprop.evaluation.significance import Family
from voxprop.pipeline import fitting
from voxprop.pipeline.report import findings as stating
from voxprop.pipeline.report.findings import Claim, Finding, judged, listed, not_tested
from voxprop.pipeline.report.results import Results
from voxprop.properties.electrode import UNITS
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode import reading
from voxprop.studies.electrode.reading import DATASET, means
from voxprop.studies.paired import Paired

ACTIVE = "tpb_active"
RIVALS = {
    ("ninden", "fractions"): "Persistence images tell more than the volume fractions.",
    ("voxprop", "ninden"): "`voxprop` is more accurate than `ninden`.",
    ("voxprop", "coarse_scaled"): "What `voxprop` learns is worth more than one fitted constant.",
}
# Each pair of rivals on each quantity, and Ni against the two other phases.
ADDED = Family("the comparisons that this report adds", len(RIVALS) * len(UNITS) + 2)


def findings(results: Results) -> str:
    """The report's opening: the main figures, and a verdict on each claim."""
    return "\n\n".join(
        [
            "## Findings",
            f"From {reading.origin(results)}. R² is the mean over the eight quantities, on the "
            "paper's scale. *Italics are the paper's figures*, on its own electrodes.",
            "\n".join(f"- {line}" for line in _headlines(results)),
            stating.overview(claims(results)),
            "The methods are defined [next](#methods), and each verdict has its rule and its "
            "figures under [Evidence](#evidence).",
        ]
    )


def evidence(results: Results) -> str:
    rows = [{"target": key[2], **asdict(test)} for key, test in _paired(results).items()]
    table = pd.DataFrame(rows, columns=["target", *Paired.__annotations__])
    table["p_bonferroni"] = table["p"].map(ADDED.corrected)
    return "\n\n".join(
        [
            "## Evidence",
            "Two methods are compared by Wilcoxon's two-sided signed-rank test of their absolute "
            "errors, electrode by electrode, each the mean over the seeds. The errors shown are "
            f"the means, and {results.csv('wilcoxon', table)} has the tests. {ADDED.note} The "
            "exception is the loss without a phase, which is the paper's own test, and is "
            "corrected as in [its table](#without-a-phase).",
            stating.details(claims(results)),
        ]
    )


def claims(results: Results) -> list[Claim]:
    """The paper's, and then ours."""
    tests = _paired(results)

    def compared(method: str, rival: str, target: str) -> Finding:
        if test := tests.get((method, rival, target)):
            return test.finding(ADDED, target, f"{{:.3g}} {UNITS[target]}".strip())
        return not_tested(_missing(results, [method, rival], [target]), target)

    return [
        Claim(
            f"NINDEN reaches a mean R² of {paper.MEAN_R2} (the paper's abstract).",
            "the mean over all eight quantities is at least that",
            [_accuracy(results)],
        ),
        Claim(
            "NINDEN needs each phase's images for the active boundary (its table 2).",
            f"R² of `{ACTIVE}` is significantly lower without them, by Welch's test over the seeds",
            [_loss(results, f"without_{phase}") for phase in ("pore", "ysz", "ni")],
        ),
        Claim(
            "For the active boundary, Ni's images matter most (its section 3.2).",
            "R² is significantly lower without Ni than without either other phase, by that test",
            [_nickel(results)],
        ),
        Claim(
            "The images' `power` and `sigma` matter most in the search (its figure 5).",
            "fANOVA ranks them first and second, in either order",
            [_importance(results)],
        ),
        *(
            Claim(
                statement,
                f"`{method}` has significantly smaller errors than `{rival}`",
                [compared(method, rival, target) for target in results.study["targets"]],
            )
            for (method, rival), statement in RIVALS.items()
        ),
    ]


def _headlines(results: Results) -> list[str]:
    lines = []
    for method, name in {
        "ninden": f"The paper's network (*{paper.MEAN_R2}*), `ninden`,",
        "voxprop": "Our model, `voxprop`, which corrects cheap estimates,",
        "coarse_scaled": "One fitted constant times each estimate, `coarse_scaled`,",
        "coarse": "Using the estimates as they are, `coarse`,",
        "fractions": "A model of the volume fractions alone, `fractions`,",
    }.items():
        if len(r2 := means(results, method, "r2")) == len(UNITS):
            lines.append(
                f"{name} has R² {r2.mean():.3f}. Its lowest is {r2.min():.3f}, for `{r2.idxmin()}`."
            )
    if run := results.runs.get((DATASET, "voxprop")):
        model = sum(reading.seconds(results, "voxprop", run["descriptors"]))
        lines.append(_saving(results, model, reading.seconds_to_measure(results)))
    return lines


def _saving(results: Results, model: float, direct: float) -> str:
    text = f"`voxprop` takes {model:.3f} s an electrode, and measuring all eight {direct:.3f} s. "
    if model >= direct:
        return text + "So the model saves nothing: measure instead."
    count = results.params["dataset"][DATASET]["samples"]
    return (
        f"{text}So the model saves {1 - model / direct:.0%}, a factor of {direct / model:.1f}. "
        f"Measuring and describing {count:,} electrodes to train it is repaid after "
        f"{math.ceil(count * (direct + model) / (direct - model)):,} estimates."
    )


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
        return not_tested(f"this network is narrower than the paper's; {figures}", where)
    return judged(holds, figures, where)


def _accuracy(results: Results) -> Finding:
    if reason := _missing(results, ["ninden"], list(UNITS)):
        return not_tested(reason)
    r2, r = (means(results, "ninden", metric).mean() for metric in ("r2", "pearson"))
    return _on_ninden(results, r2 >= paper.MEAN_R2, f"mean R² is {r2:.3f}, and mean r {r:.3f}")


def _loss(results: Results, variant: str) -> Finding:
    if reason := _missing(results, [variant, "ninden"], [ACTIVE]):
        return not_tested(reason, variant)
    test = reading.change(results, variant, "ninden", ACTIVE)
    if math.isnan(test["p"]):
        return not_tested("Welch's test needs several seeds", variant)
    holds = test["difference"] < 0 and paper.ABLATIONS.significant(test["p"])
    figures = f"R² changes by {test['difference']:+.3f}, {paper.ABLATIONS.label(test['p'])}"
    return _on_ninden(results, holds, figures, variant)


def _nickel(results: Results) -> Finding:
    others = ["without_ysz", "without_pore"]
    if reason := _missing(results, ["without_ni", *others, "ninden"], [ACTIVE]):
        return not_tested(reason)
    tests = {other: reading.change(results, "without_ni", other, ACTIVE) for other in others}
    if any(math.isnan(test["p"]) for test in tests.values()):
        return not_tested("Welch's test needs several seeds")
    holds = all(t["difference"] < 0 and ADDED.significant(t["p"]) for t in tests.values())
    differences = listed(
        f"by {test['difference']:+.3f} from `{other}` ({ADDED.label(test['p'])})"
        for other, test in tests.items()
    )
    return _on_ninden(results, holds, f"R² of `without_ni` differs {differences}")


def _importance(results: Results) -> Finding:
    if (found := reading.search_of(results, "ninden")) is None:
        return not_tested("there was no search")
    count = sum(trial["phase"] == "random" for trial in found["trials"])
    if count < paper.RANDOM_TRIALS:
        return not_tested(f"there were {count} random trials, of the paper's {paper.RANDOM_TRIALS}")
    ranked = sorted(found["importances"].items(), key=lambda item: -item[1])[:2]
    first = listed(f"`{name}` ({share:.0%} of the variance)" for name, share in ranked)
    holds = {name for name, _ in ranked} == set(paper.MOST_IMPORTANT)
    return _on_ninden(results, holds, f"it ranks {first} first")
