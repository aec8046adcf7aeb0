"""The thermal study's scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.parity import parity
from voxprop.studies.thermal import figures, reading
from voxprop.studies.thermal import published as paper
from voxprop.studies.thermal.reading import TARGET

_THEIRS = "the paper's, on one plate"


def errors(
    results: Results,
    *,
    methods: dict[str, str],
    datasets: list[str] | None = None,
    title: str = "Errors",
) -> str:
    """An experiment: its methods' definitions, their errors, and parity plots."""
    if not (shown := _shown(results, datasets, methods)):
        return ""
    unit, draws = results.study["unit"], results.study["split"]["options"]["draws"]
    parts = [
        f"## {title}",
        f"K22 and its mean absolute error (MAE) are in {unit}, with the temperature equal to y on "
        f"the whole boundary. A table has the mean ± the standard deviation over {draws} draws of "
        "the training plates, which include any that a method stops on. The test plates are the "
        "same for all.",
        _tables(results, shown, methods),
    ]
    for dataset, ran in shown.items():
        tables = {method: results.predictions[dataset, method, TARGET] for method in ran}
        panels = {
            ("", method): (table["true"][first := table["folds"] == 0], table["predicted"][first])
            for method, table in tables.items()
        }
        figure = parity(panels, f"K22 in {unit}")
        figure.set_figheight(3.2)
        figure.suptitle(
            f"{dataset}, first draw: {reading.origin(results, dataset)}".replace("`", "")
        )
        parts.append(results.figure(f"parity_{dataset}", figure, f"Parity plots of {dataset}"))
    return "\n\n".join(parts)


def ablations(results: Results, *, methods: dict[str, str]) -> str:
    shown = _shown(results, None, methods)
    return f"## Variants\n\n{_tables(results, shown, methods)}" if shown else ""


def learning_curves(results: Results, *, apart: Sequence[str] = ()) -> str:
    """Of each method that has variants which differ only in their split.

    The methods named in `apart` get panels of their own, so that the others stay legible.
    """
    defined, rows = results.params["method"][results.job.subject], []
    for dataset, name in results.runs:
        base = defined[name]["like"] if set(defined[name]) == {"like", "split"} else name
        values, size = (
            reading.errors(results, dataset, name).mean(),
            reading.size(results, dataset, name),
        )
        rows.append((dataset, base, size, values.mean(), values.std()))
    table = pd.DataFrame(rows, columns=["dataset", "method", "n_train", "relative_error", "std"])
    table = table[table.duplicated(["dataset", "method"], keep=False)]
    if table.empty:
        return ""
    parts: list[str] = []
    panels: dict[tuple[bool, str], dict[str, figures.Band]] = {}
    for dataset, block in table.groupby("dataset", sort=False):
        sizes, lines = np.unique(block["n_train"]), []
        for method, own in block.groupby("method", sort=False):
            x, mean, spread = own.sort_values("n_train").iloc[:, 2:].to_numpy(float).T
            panels.setdefault((method in apart, dataset), {})[method] = x, mean, spread
            lines.append([f"`{method}`", *(_percent(mean[x == n], spread[x == n]) for n in sizes)])
        if dataset == paper.DATASET:
            theirs = (f"*{100 * paper.ERRORS[n]:.1f}*" if n in paper.ERRORS else "–" for n in sizes)
            lines.append([f"*{_THEIRS}*", *theirs])
            x, mean = np.array(list(paper.ERRORS.items())).T
            panels.setdefault((False, dataset), {})[_THEIRS] = x, mean, 0 * mean
        parts += [
            f"**{dataset}**: {reading.origin(results, dataset)}.",
            markdown(["error (%), by training plates", *map(str, sizes)], lines),
        ]
    figure = figures.learning_curves(panels)
    figure.suptitle(f"Profile {results.job.profile}")
    text = (
        "The paper's table 1: the mean relative error by the number of training plates. A bar is "
        "one standard deviation between draws. Hyperparameters are the same at every size. The "
        f"values are in {results.csv('learning_curves', table)}."
    )
    picture = results.figure("learning_curves", figure, "Learning curves")
    return "\n\n".join(["## Learning curves", text, picture, *parts])


def _shown(
    results: Results, datasets: list[str] | None, methods: dict[str, str]
) -> dict[str, list[str]]:
    """For each of these datasets on which any ran, the methods that did."""
    wanted = (name for name in results.datasets if datasets is None or name in datasets)
    return {name: ran for name in wanted if (ran := results.ran(name, methods))}


def _percent(mean: np.ndarray, spread: np.ndarray) -> str:
    if not mean.size:
        return "–"
    return f"{100 * mean.item():.2f}" + (f" ± {100 * spread.item():.2f}" if spread > 1e-9 else "")


def _tables(results: Results, shown: dict[str, list[str]], methods: dict[str, str]) -> str:
    used = [method for method in methods if any(method in ran for ran in shown.values())]
    parts = ["\n".join(f"- `{method}`: {methods[method]}" for method in used)]
    for dataset, ran in shown.items():
        size = min(reading.size(results, dataset, method) for method in ran)
        limit, rows = paper.BY_DATASET.get(dataset, {}).get(size), []
        for method in ran:
            values = reading.errors(results, dataset, method).mean()
            error = _percent(np.array(values.mean()), np.array(values.std()))
            others = [results.shown(dataset, method, TARGET, metric) for metric in ("mae", "r2")]
            others += [f"{reading.within(results, dataset, method, limit):.0%}"] if limit else []
            rows.append([f"`{method}`", error, *others])
        header = ["method", "relative error (%)", "MAE", "R²"]
        header += [f"predictions within the paper's *{limit:.1%}*"] if limit else []
        parts.append(f"**{dataset}**: {size} training plates; {reading.origin(results, dataset)}.")
        parts.append(markdown(header, rows))
    return "\n\n".join(parts)
