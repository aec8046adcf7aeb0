"""The end of an own study's report: the worst predictions, the features, and each file's part."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from voxprop.pipeline.own.importance import REPEATS, importance, on_scale
from voxprop.pipeline.report.findings import listed
from voxprop.pipeline.report.own_study import OwnResults, as_text, each_dataset, written
from voxprop.pipeline.report.results import Results, markdown
from voxprop.prediction.percolation import is_transport
from voxprop.prediction.table import FEATURES
from voxprop.runtime.files import as_cell

_WORST, _MOST_BARS, _NOTABLE = 5, 12, 1.1


def data(results: Results) -> str:
    sections = {
        "Worst-predicted samples": _worst,
        "Which features matter": _features,
        "Data": _samples,
    }
    return written(each_dataset(results), sections)


def _worst(own: OwnResults) -> list[str]:
    table_features = own.data.samples.features.get(FEATURES)
    rows, place = [], {name: row for row, name in enumerate(own.data.names)}
    for table in own.targets.values():
        errors = abs(np.subtract(*on_scale(table)))
        for row in np.argsort(-errors.mean(axis=1), kind="stable")[:_WORST]:
            sample, column = table["samples"][row], errors[row].argmax()
            given = table_features.values[place[sample]] if table_features else []
            numbers = [*given, table["true"][row, column], table["predicted"][row, column]]
            names = f"`{table['components'][column]}`", as_text(own.survey["files"][sample])
            rows.append((*names, *(f"{number:.4g}" for number in numbers)))
    given = [f"`{name}`" for name in table_features.names] if table_features else []
    text = (
        f"The largest errors of `{own.chosen}` on each target's scale. Check these for a wrong "
        "segmentation, a typing error or a kind of structure that the other samples lack."
    )
    return [text, markdown(["target", "file", *given, "true", "predicted"], dict.fromkeys(rows))]


def _features(own: OwnResults) -> list[str]:
    found = importance(own.results.job, own.run)
    if found is None:
        return [f"`{own.chosen}` has no separate sets of features to compare."]
    by_fold = found.groupby(["target", "features"], sort=False)["ratio"]
    ratios = by_fold.agg(["mean", "std"]).sort_values("mean", ascending=False, kind="stable")
    targets, lines = list(found["target"].unique()), []
    bars = min(_MOST_BARS, found["features"].nunique())
    figure = Figure(figsize=(6.5, len(targets) * (0.25 * bars + 0.7) + 0.3), layout="constrained")
    for axes, target in zip(
        figure.subplots(len(targets), squeeze=False).flat, targets, strict=True
    ):
        shown = ratios.xs(target)[:bars]
        labels = [name.replace("$", r"\$") for name in shown.index]
        axes.barh(labels, shown["mean"] - 1, left=1, xerr=shown["std"].fillna(0), ecolor="0.3")
        axes.axvline(1, color="0.3", linewidth=0.8)
        axes.set_title(target)
        axes.invert_yaxis()
        leading = shown["mean"][shown["mean"] > _NOTABLE][:3].items()
        named = ", ".join(f"{as_text(name)} ({mean:.1f})" for name, mean in leading)
        lines.append(f"- `{target}`: {named or f'none is above {_NOTABLE}'}")
    figure.supxlabel("error with another sample's features, over the usual error", fontsize=10)
    name = f"importance_{own.dataset}"
    link = own.results.csv(name, found.assign(features=found["features"].map(as_cell)))
    text = (
        f"Each test sample got one set of features from another sample, {REPEATS} times, and "
        f"`{own.chosen}` predicted it again. The figure shows how many times as large the error "
        "became, so 1 means that the model does not use them. The lines are standard deviations "
        f"over the folds, which are in {link}. Correlated features share their weight, and none of "
        "this shows a cause. The largest ratios are:"
    )
    return [text, "\n".join(lines), own.results.figure(name, figure, "Permutation importance")]


def _samples(own: OwnResults) -> list[str]:
    index = own.index
    files = [as_cell(own.survey["files"][name]) for name in index["samples"]]
    columns = {"group": index["groups"], "part": index["parts"], "sample": index["samples"]}
    table = pd.DataFrame({"file": files, **columns})
    counts = [
        f"{len(rows)} {part} samples ({rows['file'].nunique()} volumes in "
        f"{rows['group'].nunique()} groups)"
        for part, rows in table.groupby("part")
    ]
    untuned = (
        "" if "tuning" in index["parts"] else " None is set aside, so the models are not tuned."
    )
    targets = own.data.samples.targets
    blanks = zip(targets.names, np.isnan(targets.values).sum(axis=0), strict=True)
    labeller = own.run.get("labeller", {}).get("path", "")
    notes = [
        f"`{name}` is blocked in {count} samples. These are neither learnt from nor scored, since "
        "the saved model checks for a path before it estimates"
        if is_transport(labeller, name)
        else f"`{name}` is blank in {count} samples"
        for name, count in blanks
        if count
    ]
    return [
        f"There are {listed(counts)}, listed in "
        f"{own.results.csv(f'samples_{own.dataset}', table)}. They are grouped by "
        f"{as_text(own.survey['grouped_by'])}.{untuned} The saved model learns from all"
        f"{' but the test set' * own.has_test_set}.",
        "\n".join(f"- {note}" for note in [*notes, *map(as_text, own.survey["notes"])]),
    ]
