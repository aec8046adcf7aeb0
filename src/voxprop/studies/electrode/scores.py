"""The electrode study's scores."""

import numpy as np
import pandas as pd

from voxprop.evaluation.significance import welch
from voxprop.pipeline.report.results import Results, markdown
from voxprop.properties.electrode import UNITS
from voxprop.reporting.parity import parity as parity_plot
from voxprop.studies.electrode import published as paper

DATASET = "electrodes"
METRICS = {"mse": "MSE", "mae": "MAE", "r2": "R²", "pearson": "r", "spearman": "ρ"}


def overview(results: Results, *, methods: dict[str, str]) -> str:
    """R² of every method on both scales, and what that says of the paper."""
    targets, ran = list(results.study["targets"]), results.ran(DATASET, methods)
    split = results.study["split"]["options"]
    parts = [
        "## Results",
        f"Each quantity has its own model. It is scored on the same {split['test']:.0%} of the "
        f"electrodes, and stops on another {split['validation']:.0%}: {_origin(results)}. "
        "The paper's scale is Yeo–Johnson, z-score and min-max, fitted on the training part. In "
        "summary.csv, `mse`, `mae`, `r2`, `pearson` and `spearman` are on that scale, and the same "
        "names with `_physical` in true units. *Italics are the paper's figures*, on its own data.",
        _verdict(results),
    ]
    for metric, title in {"r2": "on the paper's scale", "r2_physical": "in true units"}.items():
        rows = []
        for method in ran:
            means = _means(results, method, metric).reindex(targets)
            cells = [_number(value, ".3f") for value in (*means, means.mean(skipna=False))]
            rows.append([f"`{method}`", *cells, _runs(results, method)])
            if metric == "r2" and method in paper.R2:
                theirs = [*(paper.R2[method].get(t, "–") for t in targets), paper.MEAN_R2, 10]
                rows.append(["*the paper's*", *(f"*{value}*" for value in theirs)])
        parts += [f"**R² {title}**", markdown(["method", *targets, "mean", "seeds"], rows)]
    parts += [
        "\n".join(f"- `{method}`: {methods[method]}" for method in ran),
        "The count of raw triple edges is nearly the measurement of `tpb` itself, so a score of 1 "
        "there is no feat of learning. In true units, a few nearly blocked electrodes dominate the "
        "solids' tortuosities.",
    ]
    return "\n\n".join(filter(None, parts))


def five_metrics(results: Results, *, methods: list[str]) -> str:
    parts = [
        "## The five metrics",
        "The paper's table 1: the mean ± the standard deviation over the seeds. MSE, MAE, R², "
        "Pearson's r and Spearman's ρ are on the paper's scale and then in true units.",
    ]
    for method in results.ran(DATASET, methods):
        for suffix, title in {"": "the paper's scale", "_physical": "true units"}.items():
            rows = []
            for target in _means(results, method, "r2").index:
                scores = results.scores(DATASET, method, target)
                tested = len(set(results.predictions[DATASET, method, target]["samples"]))
                unit = f" ({UNITS[target]})" if suffix and UNITS[target] else ""
                cells = (_spread(scores[metric + suffix]) for metric in METRICS)
                rows.append([target + unit, *cells, tested])
            header = ["quantity", *METRICS.values(), "test electrodes"]
            parts += [f"**`{method}`**, {title}", markdown(header, rows)]
    return "\n\n".join(parts)


def parity(results: Results, *, methods: list[str]) -> str:
    panels = {}
    for method in results.ran(DATASET, methods):
        for target in _means(results, method, "r2").index:
            r2 = results.scores(DATASET, method, target)["r2"]
            table = results.predictions[DATASET, method, target]
            typical = table["folds"] == np.argmin(abs(r2 - r2.mean()).to_numpy())
            panels[method, target] = tuple(table["scaled"][typical].T)
    figure = parity_plot(panels, "the paper's scale")
    figure.suptitle(_origin(results).replace("`", ""))
    text = "The paper's figure 4: the test part, for the seed whose R² is closest to the mean."
    return f"## Parity plots\n\n{text}\n\n{results.figure('parity', figure, 'Parity plots')}"


def ablations(results: Results, *, base: str, variants: list[str]) -> str:
    """Welch's test of each variant against the base, for each target and metric."""
    tests = []
    for variant in results.ran(DATASET, variants):
        for target in _means(results, variant, "r2").index:
            own, full = (results.scores(DATASET, method, target) for method in (variant, base))
            tests += [
                {"method": variant, "target": target, "metric": metric, "mean": own[metric].mean()}
                | welch(own[metric].to_numpy(), full[metric].to_numpy())
                for metric in METRICS
            ]
    if not tests:
        return ""
    table = pd.DataFrame(tests)
    r2 = table.query("metric == 'r2'")
    rows = [
        [
            f"`{test.method}`",
            test.target,
            f"{test.mean:.3f}",
            f"{test.difference:+.3f} " + "\\*" * sum(test.p < level for level in (0.1, 0.05, 0.01)),
            f"{_number(test.low, '+.3f')} to {_number(test.high, '+.3f')}",
            _number(test.p, ".2g"),
            _number(test.d, "+.2f"),
            f"*{paper.R2[test.method][test.target] - paper.R2[base][test.target]:+.2f}*",
        ]
        for test in r2.itertuples()
    ]
    header = [
        "method",
        "quantity",
        "R²",
        "change",
        "95% interval",
        "p",
        "d",
        "*the paper's change*",
    ]
    losses = r2.groupby("method")["difference"].mean().sort_values()
    return "\n\n".join(
        [
            "## Without a phase",
            f"The paper's tables 2 and 5 to 7: `{base}` without one phase's three images, against "
            "the whole, by Welch's two-sided test over the seeds. Cohen's d has the sign of the "
            "change. Stars mark p below 0.1, 0.05 and 0.01, uncorrected as in the paper. The seeds "
            "share one split, so an interval covers the chance in training, not in the split. "
            f"All five metrics are in {results.csv('ablations', table)}.",
            "The mean change in R² is "
            + ", ".join(f"{change:+.3f} for `{method}`" for method, change in losses.items())
            + f". {(r2['p'] < 0.05).sum()} of {len(r2)} changes have p below 0.05. The paper "
            "singles out Ni. The generator here treats Ni and YSZ alike, so any difference "
            "between those two is chance.",
            markdown(header, rows),
        ]
    )


def _verdict(results: Results) -> str:
    if results.ran(DATASET, names := ["ninden", "voxprop", "fractions"]) != names:
        return ""
    theirs, ours, baseline = (_means(results, method, "r2") for method in names)
    return (
        f"On that scale, `ninden` has a mean R² of {theirs.mean():.3f}, so it "
        f"{'reaches' if theirs.mean() >= paper.MEAN_R2 else 'misses'} the paper's "
        f"*{paper.MEAN_R2}*. `voxprop` has {ours.mean():.3f}, and its lowest is {ours.min():.3f}. "
        f"It is ahead on {(ours > theirs.reindex(ours.index)).sum()} of {len(theirs)} quantities. "
        f"The three volume fractions alone give {baseline.mean():.3f}. R² depends on how widely "
        "the electrodes differ, and the paper does not give its generator's ranges."
    )


def _origin(results: Results) -> str:
    count = results.params["dataset"][DATASET]["samples"]
    shape = "×".join(map(str, results.structure(DATASET, "scored-00000").shape))
    return f"{count:,} electrodes of {shape} voxels, profile `{results.job.profile}`"


def _means(results: Results, method: str, metric: str) -> pd.Series:
    """By target."""
    table = results.summary
    return table[(table["method"] == method) & (table["metric"] == metric)].set_index("target")[
        "mean"
    ]


def _runs(results: Results, method: str) -> int:
    table = next(t for key, t in results.predictions.items() if key[1] == method)
    return len(set(table["folds"]))


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.4g}" + (f" ± {values.std():.2g}" if len(values) > 1 else "")


def _number(value: float, form: str) -> str:
    return format(value, form) if np.isfinite(value) else "–"
