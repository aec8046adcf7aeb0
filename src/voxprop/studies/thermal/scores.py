"""The thermal study's scores."""

import numpy as np
import pandas as pd

from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.parity import parity
from voxprop.studies.thermal import published as paper
from voxprop.studies.thermal.figures import bands

TARGET = "K22"


def errors(results: Results, *, methods: dict[str, str]) -> str:
    """The main table, what it says of the paper, and parity plots."""
    split = results.study["split"]["options"]
    parts = [
        "## Errors",
        f"K22 is in {results.study['unit']}, with the temperature equal to y on the whole "
        f"boundary. Each method learns from {split['size']} plates, any that it stops on included. "
        f"The tables have the mean ± the standard deviation over {split['draws']} draws of those "
        "plates; the test plates are the same for all.",
        _tables(results, methods),
        _verdict(results, split["size"]),
    ]
    for dataset in results.datasets:
        tables = {m: results.predictions[dataset, m, TARGET] for m in results.ran(dataset, methods)}
        panels = {
            (dataset, method): (
                table["true"][first := table["folds"] == 0],
                table["predicted"][first],
            )
            for method, table in tables.items()
        }
        figure = parity(panels, results.study["unit"])
        figure.suptitle(f"First draw; {results.origin(dataset)}".replace("`", ""))
        parts.append(results.figure(f"parity_{dataset}", figure, f"Parity plots of {dataset}"))
    return "\n\n".join(filter(None, parts))


def ablations(results: Results, *, methods: dict[str, str]) -> str:
    return f"## Variants\n\n{text}" if (text := _tables(results, methods)) else ""


def learning_curves(results: Results) -> str:
    """Of every main method, with its variants that differ only in their split."""
    defined, rows = results.params["method"][results.job.subject], []
    for (dataset, name), run in results.runs.items():
        if "like" not in defined[name] or set(defined[name]) == {"like", "split"}:
            size = (results.study["split"]["options"] | run["split"])["size"]
            values = _errors(results, dataset, name)
            base = defined[name].get("like", name)
            rows.append((dataset, base, size, values.mean(), values.std()))
    table = pd.DataFrame(rows, columns=["dataset", "method", "n_train", "relative_error", "std"])
    parts, panels = [], {}
    for dataset, block in table.groupby("dataset", sort=False):
        sizes, curves = np.unique(block["n_train"]), {}
        for method, own in block.groupby("method", sort=False):
            curves[method] = tuple(own.sort_values("n_train").iloc[:, 2:].to_numpy(float).T)
        lines = [
            [f"`{method}`", *(_percent(mean[x == n], spread[x == n]) for n in sizes)]
            for method, (x, mean, spread) in curves.items()
        ]
        if dataset == paper.DATASET:
            theirs = (f"*{100 * paper.ERRORS[n]:.1f}*" if n in paper.ERRORS else "–" for n in sizes)
            lines.append(["*code2vect, the paper's, on one plate*", *theirs])
            x, mean = np.array(list(paper.ERRORS.items())).T
            curves["the paper's, one plate"] = x, mean, 0 * mean
        panels[dataset] = curves
        parts += [
            f"**{dataset}**: {results.origin(dataset)}.",
            markdown(["%", *map(str, sizes)], lines),
        ]
    figure = bands(panels, "training plates", "mean relative error")
    figure.suptitle(f"Profile {results.job.profile}")
    text = (
        "The mean relative error by the number of training plates. A band is one standard "
        "deviation between draws. Maxwell's formula learns nothing, and is shown once. Settings "
        f"are the same at every size. The values are in {results.csv('learning_curves', table)}."
    )
    picture = results.figure("learning_curves", figure, "Learning curves")
    return "\n\n".join(["## Learning curves", text, picture, *parts])


def _errors(results: Results, dataset: str, method: str) -> pd.Series:
    return results.scores(dataset, method, TARGET)["relative_error"]


def _percent(mean: np.ndarray, spread: np.ndarray) -> str:
    if not mean.size:
        return "–"
    return f"{100 * mean.item():.2f}" + (f" ± {100 * spread.item():.2f}" if spread > 1e-9 else "")


def _tables(results: Results, methods: dict[str, str]) -> str:
    parts = []
    for dataset in results.datasets:
        rows = []
        for method in results.ran(dataset, methods):
            values = _errors(results, dataset, method)
            error = _percent(np.array(values.mean()), np.array(values.std()))
            others = (results.shown(dataset, method, TARGET, metric) for metric in ("mae", "r2"))
            rows.append([f"`{method}`", methods[method], error, *others])
        if rows:
            parts.append(f"**{dataset}**, scored on {results.origin(dataset)}.")
            parts.append(markdown(["method", "", "relative error (%)", "MAE", "R²"], rows))
    return "\n\n".join(parts)


def _verdict(results: Results, size: int) -> str:
    names = ["mean", "code2vect", "voxprop"]
    if results.ran(paper.DATASET, names) != names or size not in paper.ERRORS:
        return ""
    mean, theirs, ours = (_errors(results, paper.DATASET, name).mean() for name in names)
    claimed, guess = paper.ERRORS[size], results.predictions[paper.DATASET, "mean", TARGET]
    lucky = np.mean(abs(guess["predicted"] / guess["true"] - 1) <= claimed)
    r2 = results.scores(paper.DATASET, "code2vect", TARGET)["r2"].mean()
    return (
        f"The paper reports *{claimed:.1%}* at {size} samples, for one test plate. On "
        f"`{paper.DATASET}`, `code2vect` {'reaches' if theirs <= claimed else 'misses'} that, with "
        f"{theirs:.2%} and an R² of {r2:.2f}. It is {'better' if theirs < mean else 'no better'} "
        "than the training mean, which never sees the plate. That has "
        f"{mean:.2%}, and is within the paper's figure on {lucky:.0%} of single plates. A "
        "diagram is the same for a plate and its quarter turn, so it cannot tell K22 from K11; "
        "see [what the diagram can know](#what-the-diagram-can-know). "
        f"`voxprop` has {ours:.2%}, which is {ours / mean:.2f} times the mean's error."
    )
