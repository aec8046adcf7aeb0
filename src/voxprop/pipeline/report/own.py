"""The opening of an own study's report: what was found, the methods, and their scores."""

from collections import Counter

import numpy as np
import pandas as pd

from voxprop.evaluation import metrics
from voxprop.pipeline import fitting
from voxprop.pipeline.report.findings import listed
from voxprop.pipeline.report.own_refits import learning_curve, on_test_set
from voxprop.pipeline.report.own_study import OwnResults, each_dataset, written
from voxprop.pipeline.report.results import Results, markdown
from voxprop.prediction import coarse
from voxprop.prediction.classical import LAWS
from voxprop.prediction.model import COVERAGE
from voxprop.runtime.files import as_cell

_MODELS = {
    "model.mean": "the training samples' mean, on the target's scale",
    "model.kernel": "kernel ridge regression",
    "model.catboost": "gradient-boosted trees (CatBoost)",
    "model.ridge": "ridge regression",
    "model.tensor": "a neural network that corrects a coarse solve",
    "model.corrected": "ridge regression of the coarse solve's error, which turns with the volume",
    "model.multiple": "the input times a fitted constant",
    "model.cnn": "a convolutional network (DenseNet)",
}
_DESCRIPTORS = {
    "descriptor.phases": "each phase's volume fraction, surface, connected share, two-point "
    "correlations (`pairs`) and their difference between diagonals (`skew`)",
    "descriptor.tda": "persistence images and Euler characteristic profiles along directions",
    "descriptor.tensors": "a coarse solve of the stiffness, and further tensors of the structure",
    "descriptor.coarse": "the same measurement on voxels of twice the size (`solve`), with each "
    "phase's fraction, surface, thin layers, and the `change` in its surface on those voxels",
    "descriptor.classical": "the law of {law}",
    "descriptor.voxels": "the image itself",
}


def scores(results: Results) -> str:
    datasets = each_dataset(results)
    sections = {"What was found": _findings, "Methods": _methods, "Scores": _scores}
    if any(own.has_test_set for own in datasets):
        sections["Test set"] = on_test_set
    sections["Learning curve"] = learning_curve
    return written(datasets, sections)


def _findings(own: OwnResults) -> list[str]:
    saved = ", the method that the study saves," * (own.chosen in own.saved)
    opening = f"On samples that it had not seen, `{own.chosen}`{saved} predicts:"
    findings = "\n".join(f"- {_finding(own, target)}" for target in own.targets)
    return [opening, findings, *_solved_in_full(own)]


def _solved_in_full(own: OwnResults) -> list[str]:
    features, fits = own.scored.samples.features, own.run["fits"].values()
    if not coarse.is_among(features):
        return []
    targets = [name for fit in fits for name in fit["components"]]
    sources = coarse.solved(features, targets)[1]
    count = np.count_nonzero((sources == coarse.SOLVED).any(axis=1))
    totals = own.results.costs.set_index(["dataset", "stage", "name"])["total"]
    ours = sum(totals[own.dataset, "describe", name] for name in own.run["descriptors"])
    text = (
        f"Its inputs took {ours / totals[own.dataset, 'label', 'labels']:.0%} of the labels' time."
    )
    if count:
        text += (
            f" That includes {count} of the {len(sources)} samples which lose a path or a value on "
            "larger voxels. Such a volume is solved in full."
        )
        text += "" if own.scored.seldom_estimated(targets) else " Its values are not scored."
    return [text]


def _finding(own: OwnResults, target: str) -> str:
    table = own.targets[target]
    r2, count = own.r2(table), len(set(table["samples"]))
    if own.is_logarithmic(table):
        relative = metrics.relative_error(table["true"], table["predicted"])
        size = f"on a logarithmic scale, and a mean relative error of {relative:.1%}"
    else:
        size = f"and a mean error of {metrics.mae(table['true'], table['predicted']):.3g}"
    groups = len(set(own.data.groups[np.isin(own.data.names, table["samples"])]))
    sentences = [f"**`{target}`** with R² = {r2:.3f} {size} ({count} samples in {groups} groups)."]
    low, high = own.r2_range(table)
    if low < high:
        sentences.append(f"With other groups, as many, R² could be {low:.3f} to {high:.3f}.")
    name, *others = table["components"].tolist()
    scored = np.isin(own.scored.names, table["samples"])
    if not own.scored.estimated([name, *others])[scored].all():
        sentences.append(
            "**This score includes exact values**, of volumes that are blocked or were solved in "
            "full. Too few others are left to judge the model by, or to give it an interval."
        )
    elif not others and name in own.margins:
        margin, transform = own.margins[name], own.transforms.get(name)
        margin *= transform.spread if transform else 1
        width = (
            f"a factor of {np.exp(margin):.3g}" if own.is_logarithmic(table) else f"{margin:.3g}"
        )
        sentences.append(f"Its {COVERAGE:.0%} interval reaches {width} either way.")
    wording = {
        "better": "It is better than {}.",
        "worse": "**It is worse than {}.**",
        "": "No difference from {} was shown.",
        "untested": "It was not tested against {}, as that needs "
        f"{own.family.fewest_pairs} scored groups.",
    }
    for outcome, sentence in wording.items():
        if names := [f"`{m}`" for m in own.methods if own.outcome(m, target) == outcome]:
            sentences.append(sentence.format(listed(names)))
    return " ".join(sentences)


def _methods(own: OwnResults) -> list[str]:
    rows, meanings = [], {}
    for method in own.methods:
        run = own.results.runs[own.dataset, method]
        parts = f" ({', '.join(run['select']['parts'])} only)" if run["select"]["parts"] else ""
        inputs = [f"`{name}`{parts}" for name in run["descriptors"]]
        inputs += [f"`{name}`" for name in run.get("features", [])]
        path = run["settings"]["regressor"] if run["model"] == "model.sklearn" else run["model"]
        tuned = fitting.tuned_settings(own.results.job, run) is not run["settings"]
        model = _MODELS.get(path, f"`{path}`") + ", tuned" * tuned
        if path == "model.multiple" and not run["settings"].get("fitted", True):
            model = "none: the input as it is"
        model += f", on {run['train_share']:.0%} of the training part" * (run["train_share"] != 1)
        rows.append([f"`{method}`", "none" if path == "model.mean" else ", ".join(inputs), model])
        for name, call in run["descriptors"].items():
            meanings[name] = _DESCRIPTORS.get(call["path"], f"what `{call['path']}` computes")
    legend = " ".join(f"`{name}` is {meaning}." for name, meaning in meanings.items())
    legend = legend.replace("{law}", LAWS.get(own.run.get("labeller", {}).get("path"), ""))
    return [markdown(["method", "inputs", "model"], rows), legend, *_scales(own)]


def _scales(own: OwnResults) -> list[str]:
    if not own.transforms:
        return []
    scored, names = own.scored, list(own.transforms)
    folds = fitting.folds(own.results.job, own.run, scored)
    kinds = Counter(
        (name, transform.kind)
        for fold in folds
        for name, transform in fitting.transforms(own.run, scored, names, fold).items()
    )
    rows = [
        [f"`{name}`", transform, f"{kinds[name, transform.kind]} of {len(folds)}"]
        for name, transform in own.transforms.items()
    ]
    text = (
        "Each target is learnt, scored and given its interval on a scale of its own, and is "
        "standardised there. Each fit chooses that scale from its training part alone."
    )
    return [text, markdown(["target", "the saved model's scale", "folds on the same scale"], rows)]


def _scores(own: OwnResults) -> list[str]:
    """Over all test folds together, since a small dataset's folds are too small to score alone."""
    rows, order = [], list(dict.fromkeys(target for _, target in own.tables))
    for (method, target), table in sorted(own.tables.items(), key=lambda i: order.index(i[0][1])):
        true, predicted = table["true"], table["predicted"]
        by_fold = own.results.scores(own.dataset, method, target)["r2"].dropna()
        test = "–"
        if (outcome := own.outcome(method, target)) == "untested":
            test = "not tested"
        elif outcome is not None:
            verdict = {"better": "worse, ", "worse": "better, ", "": ""}[outcome]
            test = verdict + own.family.cell(own.test(method, target)["p_two_sided"])
        rows.append(
            [
                *(f"`{target}`", f"`{method}`", f"{own.r2(table):.3f}"),
                f"{by_fold.mean():.3f} ± {by_fold.std():.3f}" if len(by_fold) > 1 else "–",
                *(
                    f"{score(true, predicted):.3g}"
                    for score in (metrics.mae, metrics.relative_error)
                ),
                test,
            ]
        )
    header = ["target", "method", "R²", "R² by fold", "MAE", "relative error"]
    link = own.results.csv(f"predictions_{own.dataset}", _predictions(own))
    notes = [
        "R² is first of all test folds together, on the saved model's scale, and then the mean ± "
        "the standard deviation over the folds, each on its own. MAE is the mean absolute error in "
        "the target's unit. "
        "The relative error is the mean of the error over the true value, where that is not zero."
    ]
    if len(own.tests):
        notes.append(
            f"The last column compares each method with `{own.chosen}` by a two-sided Wilcoxon "
            f"signed-rank test of the groups' mean errors on that scale. {own.family.note}"
        )
    return [
        "Each sample is predicted by a model that saw nothing of its group. Every prediction is "
        f"in {link}.",
        markdown([*header, f"against `{own.chosen}`, corrected p"], rows),
        " ".join(notes),
    ]


def _predictions(own: OwnResults) -> pd.DataFrame:
    frames = []
    for (method, _), table in own.tables.items():
        count, width = table["true"].shape
        columns = {
            "file": np.repeat([as_cell(own.survey["files"][n]) for n in table["samples"]], width),
            "method": method,
            "target": np.tile(table["components"], count),
            "fold": np.repeat(table["folds"], width),
            **{key: table[key].ravel() for key in ("true", "predicted")},
            "sample": np.repeat(table["samples"], width),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames).drop_duplicates()
