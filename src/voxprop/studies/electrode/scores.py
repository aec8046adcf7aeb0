"""The electrode study's scores."""

import numpy as np
import pandas as pd

from voxprop.pipeline.report.findings import listed
from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.parity import parity as parity_plot
from voxprop.studies.electrode import published as paper
from voxprop.studies.electrode import reading
from voxprop.studies.electrode.reading import DATASET, METRICS, means, seeds


def overview(results: Results, *, methods: dict[str, str]) -> str:
    """The definition of every method that ran, and its R² on both scales."""
    targets, ran = list(results.study["targets"]), results.ran(DATASET, methods)
    split = results.study["split"]["options"]
    parts = [
        "## Methods",
        "The quantities are the mean grain diameter `d` and the tortuosity factor `tau` of nickel "
        "(Ni), yttria-stabilised zirconia (YSZ) and the pores, and the length per volume of the "
        "triple phase boundary: all of it, `tpb`, and the connected part, `tpb_active`.",
        "\n".join(f"- `{method}`: {methods[method]}" for method in ran),
        f"Each quantity has its own model. All are scored on the same {split['test']:.0%} of the "
        f"electrodes, and stop training on another {split['validation']:.0%}. The paper's scale is "
        "Yeo–Johnson, z-score and min-max, fitted on the training part. In summary.csv, `mse`, "
        "`mae`, `r2`, `pearson` and `spearman` are on that scale, and the same names with "
        "`_physical` in true units.",
        "## Results",
        f"The mean over the seeds: {reading.origin(results)}.",
    ]
    for metric, title in {"r2": "on the paper's scale", "r2_physical": "in true units"}.items():
        rows = []
        for method in ran:
            r2 = means(results, method, metric).reindex(targets)
            cells = [_number(value, ".3f") for value in (*r2, r2.mean(skipna=False))]
            rows.append([f"`{method}`", *cells, seeds(results, method)])
            if metric == "r2" and method == "ninden":
                theirs = [paper.R2[method].get(target, "–") for target in targets]
                theirs += [paper.MEAN_R2, paper.SEEDS]
                rows.append(["*the paper's*", *(f"*{value}*" for value in theirs)])
        parts += [f"**R² {title}**", markdown(["method", *targets, "mean", "seeds"], rows)]
    return "\n\n".join(parts)


def five_metrics(results: Results, *, methods: list[str]) -> str:
    parts = [
        "## The five metrics",
        "The paper's table 1: the mean ± the standard deviation over the seeds, of the mean "
        "squared and absolute errors, R², Pearson's r and Spearman's ρ. In true units, MSE is in "
        "the unit's square. *The paper's own figures are in brackets.*",
    ]
    for method in results.ran(DATASET, methods):
        for suffix, title in {"": "the paper's scale", "_physical": "true units"}.items():
            rows = []
            for target in means(results, method, "r2").index:
                scores = results.scores(DATASET, method, target)
                tested = len(set(results.predictions[DATASET, method, target]["samples"]))
                cells = {metric: _spread(scores[metric + suffix]) for metric in METRICS}
                if method == "ninden" and not suffix:
                    cells = {m: f"{c} (*{paper.TABLE_1[m][target]}*)" for m, c in cells.items()}
                name = reading.with_unit(target) if suffix else target
                rows.append([name, *cells.values(), tested])
            header = ["quantity", *METRICS.values(), "test electrodes"]
            parts += [f"**`{method}`**, {title}", markdown(header, rows)]
    return "\n\n".join(parts)


def parity(results: Results, *, methods: list[str]) -> str:
    panels = {}
    for method in results.ran(DATASET, methods):
        for target in means(results, method, "r2").index:
            r2 = results.scores(DATASET, method, target)["r2"]
            table = results.predictions[DATASET, method, target]
            typical = table["folds"] == np.argmin(abs(r2 - r2.mean()).to_numpy())
            panels[method, target] = tuple(table["scaled"][typical].T)
    figure = parity_plot(panels, "the paper's scale")
    for axes in figure.axes:
        limits = min(axes.get_xlim()[0], -0.04), max(axes.get_xlim()[1], 1.04)
        axes.set(xlim=limits, ylim=limits, xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.suptitle(reading.origin(results).replace("`", ""))
    text = "The paper's figure 4: the test part, for the seed whose R² is closest to the mean."
    return f"## Parity plots\n\n{text}\n\n{results.figure('parity', figure, 'Parity plots')}"


def ablations(results: Results, *, base: str, variants: list[str]) -> str:
    """Welch's test of each variant against the base, for each target and metric."""
    tests = [
        {"method": variant, "target": target, "metric": metric}
        | reading.change(results, variant, base, target, metric)
        for variant in results.ran(DATASET, variants)
        for target in means(results, variant, "r2").index
        for metric in METRICS
    ]
    if not tests:
        return ""
    family, table = paper.ABLATIONS, pd.DataFrame(tests)
    table["p_bonferroni"] = table["p"].map(family.corrected)
    r2 = table.query("metric == 'r2'")
    changes = [
        [
            f"`{test.method}`",
            test.target,
            f"{test.difference:+.3f}",
            f"{_number(test.low, '+.3f')} to {_number(test.high, '+.3f')}",
            family.cell(test.p),
            _number(test.d, "+.2f"),
            f"*{paper.R2[test.method][test.target] - paper.R2[base][test.target]:+.2f}*",
        ]
        for test in r2.itertuples()
    ]
    header = ["change in R²", "95% interval", "corrected p", "d", "*the paper's change*"]
    metrics = [
        [f"`{method}`", target]
        + [
            f"**{test.mean:.3g}**" if family.significant(test.p) else f"{test.mean:.3g}"
            for test in own.itertuples()
        ]
        for (method, target), own in table.groupby(["method", "target"], sort=False)
    ]
    return "\n\n".join(
        [
            "## Without a phase",
            f"`{base}` without one phase's three images, against the whole, by Welch's two-sided "
            f"test over {seeds(results, table['method'][0])} and {seeds(results, base)} seeds. "
            f"{family.note} The paper corrects none, and the intervals are not corrected. As in "
            "the paper, Cohen's d is positive where the whole has the larger value. The seeds "
            "share one split, so a test covers the variation of training, not that of the "
            f"electrodes. All tests are in {results.csv('ablations', table)}.",
            "\n".join(_losses(name, own) for name, own in r2.groupby("method", sort=False)),
            "**The paper's table 5**",
            markdown(["method", "quantity", *header], changes),
            "**Its table 2**, in bold where a metric differs significantly from the whole's",
            markdown(["method", "quantity", *METRICS.values()], metrics),
        ]
    )


def _losses(method: str, tests: pd.DataFrame) -> str:
    shown = tests[tests["p"].map(paper.ABLATIONS.significant)]
    moves = [
        f"significantly {word} for {listed(targets)}"
        for word, sign in {"lower": -1, "higher": 1}.items()
        if len(targets := shown["target"][sign * shown["difference"] > 0])
    ]
    outcome = f"It is {', and '.join(moves)}" if moves else "No change was shown"
    mean = f"{tests['difference'].mean():+.3f} on average over {len(tests)} of the quantities"
    return f"- `{method}`: R² changes by {mean}. {outcome}."


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.4g}" + (f" ± {values.std():.2g}" if len(values) > 1 else "")


def _number(value: float, form: str) -> str:
    return format(value, form) if np.isfinite(value) else "–"
