"""The stiffness paper's conclusions, each judged by a stated rule on this run's scores."""

from collections.abc import Callable

import pandas as pd

from voxprop.evaluation.significance import wilcoxon
from voxprop.pipeline.report.results import Results
from voxprop.studies.stiffness.protocol import scanned

BASELINES = ("porosity", "tpc", "fabric")
DIAGONAL = ("uniaxial", "poisson", "shear")
COUPLINGS = "offdiagonal"
NOTHING = 0.1  # an R² below this explains next to nothing

Verdict = tuple[bool, str] | None
"""Whether a claim holds on a dataset, and the figures; None where it does not apply."""


def _r2(results: Results, dataset: str, method: str, *targets: str) -> float:
    return sum(results.scores(dataset, method, t).r2.mean() for t in targets) / len(targets)


def _best_baseline(results: Results, dataset: str) -> tuple[float, str]:
    return max((_r2(results, dataset, m, COUPLINGS), m) for m in results.ran(dataset, BASELINES))


def _topology_wins(results: Results, dataset: str) -> Verdict:
    ours, (best, rival) = _r2(results, dataset, "tda", COUPLINGS), _best_baseline(results, dataset)
    errors = [results.errors(dataset, method, COUPLINGS).to_numpy() for method in ("tda", rival)]
    p = wilcoxon([(errors[0], errors[1])]).p[0]
    text = f"coupling R² {ours:.3f} against {best:.3f} for `{rival}`"
    text += f" (for smaller absolute errors, p = {p:.2g})"
    return ours > max(best, NOTHING) and p < 0.05, text


def _direction_is_needed(results: Results, dataset: str) -> Verdict:
    without = _r2(results, dataset, "tda_undirected", COUPLINGS)
    return without < NOTHING, f"coupling R² {without:.3f}"


def _diagonal_is_easy(results: Results, dataset: str) -> Verdict:
    methods = results.ran(dataset, ["porosity", "tpc", "tda", "cnn"])
    scores = {method: _r2(results, dataset, method, *DIAGONAL) for method in methods}
    text = ", ".join(f"`{method}` {value:.3f}" for method, value in scores.items())
    return max(scores.values()) - min(scores.values()) < NOTHING, text


def _cnn_fails(results: Results, dataset: str) -> Verdict:
    cnn, tda = (_r2(results, dataset, method, COUPLINGS) for method in ("cnn", "tda"))
    text = f"coupling R² {cnn:.3f}, against {tda:.3f} for `tda`"
    if results.ran(dataset, ["cnn_unsigned"]):
        unsigned = _r2(results, dataset, "cnn_unsigned", COUPLINGS)
        text += f"; with flips that leave the targets alone, as the authors' do, {unsigned:.3f}"
    return cnn < NOTHING, text


def _cnn_leads_the_diagonal(results: Results, dataset: str) -> Verdict:
    if dataset == "rtp":
        return None
    cnn, tda = (_r2(results, dataset, method, *DIAGONAL) for method in ("cnn", "tda"))
    return cnn > tda, f"`cnn` {cnn:.3f}, `tda` {tda:.3f}"


def _training_matters_little(results: Results, dataset: str) -> Verdict:
    methods = results.params["method"][results.job.subject]
    varied = [
        m for m, each in methods.items() if each.get("like") == "tda" and "select" not in each
    ]
    if not (ran := results.ran(dataset, varied)):
        return None
    scores = [_r2(results, dataset, method, COUPLINGS) for method in ran]
    best, rival = _best_baseline(results, dataset)
    text = f"coupling R² {min(scores):.3f} to {max(scores):.3f}, against {best:.3f} for `{rival}`"
    return min(scores) > best, text


def _settings_matter_little(results: Results, dataset: str) -> Verdict:
    if not results.study.get("scan") or dataset != results.study["scan"]["dataset"]:
        return None
    scan = scanned(results)
    scores = pd.DataFrame(scan["trials"]).groupby("part", sort=False).r2
    spans = scores.max() - scores.min()
    text = ", ".join(f"`{part}` varies by {span:.3f}" for part, span in spans.items())
    text += f", on {scan['folds']} of the folds of {scan['samples']} structures, chance included"
    return spans.max() < NOTHING, text


# Each claim, the rule for it, and the methods that it needs.
_CLAIMS: list[tuple[str, str, Callable[[Results, str], Verdict], tuple[str, ...]]] = [
    (
        "Direction-aware topology predicts the couplings, and better than the baselines do.",
        f"its R² is over {NOTHING} and the best baseline's, with significantly smaller errors",
        _topology_wins,
        ("tda", *BASELINES),
    ),
    (
        "Topology without a direction cannot predict the couplings.",
        f"R² is under {NOTHING}",
        _direction_is_needed,
        ("tda_undirected",),
    ),
    (
        "On the diagonal groups, porosity, correlation, topology and the CNN do about as well.",
        f"their mean R² lie within {NOTHING}",
        _diagonal_is_easy,
        ("porosity", "tpc", "tda"),
    ),
    (
        "A CNN on the voxels fails on the couplings.",
        f"R² is under {NOTHING} when flips change the targets' signs as they should",
        _cnn_fails,
        ("cnn", "tda"),
    ),
    (
        "On diverse structures the CNN is better than topology on the diagonal groups.",
        "its mean R² is the higher",
        _cnn_leads_the_diagonal,
        ("cnn", "tda"),
    ),
    (
        "CatBoost's settings and the partition do not change the order of the methods.",
        "every variant of `tda` stays above the best baseline on the couplings",
        _training_matters_little,
        BASELINES,
    ),
    (
        "The descriptor's settings matter little.",
        f"R² varies by less than {NOTHING} over the scan",
        _settings_matter_little,
        (),
    ),
]


def verdicts(results: Results) -> str:
    parts = [
        "## Which of the paper's conclusions hold",
        f"Judged on the scores below, profile `{results.job.profile}`. Fewer structures or a "
        "smaller network [than the paper's](#how-this-differs-from-the-paper) count against `tda` "
        "and the CNN. The paper's claim on speed is under [Cost](#cost).",
    ]
    for claim, rule, judge, needs in _CLAIMS:
        scored = {(d, m) for d, m, target in results.predictions if target == COUPLINGS}
        able = [d for d in results.datasets if all((d, method) in scored for method in needs)]
        lines = [
            f"- {'**Holds**' if verdict[0] else '**Does not hold**'} on {dataset}: {verdict[1]}."
            for dataset in able
            if (verdict := judge(results, dataset))
        ]
        if lines:
            parts += [f"*{claim}* It holds if {rule}.", "\n".join(lines)]
    return "\n\n".join(parts)
