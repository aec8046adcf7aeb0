"""The thermal study's scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.reporting.parity import parity
from voxprop.studies.thermal import figures, reading
from voxprop.studies.thermal import published as paper
from voxprop.studies.thermal.reading import TARGET

_THEIRS = "the paper's, on one plate"
_say = Prose(__file__, reading=reading)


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
    unit, plots = results.study["unit"], {}
    for dataset, ran in shown.items():
        tables = {method: results.predictions[dataset, method, TARGET] for method in ran}
        panels = {
            ("", method): (table["true"][first := table["folds"] == 0], table["predicted"][first])
            for method, table in tables.items()
        }
        plots[dataset] = figure = parity(panels, f"K22 in {unit}")
        figure.set_figheight(3.2)
        figure.suptitle(
            f"{dataset}, first draw: {reading.origin(results, dataset)}".replace("`", "")
        )
    text = _tables(results, shown, methods)
    return _say("errors", results=results, title=title, tables=text, figures=plots)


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
    panels: dict[tuple[bool, str], dict[str, figures.Band]] = {}
    for (dataset, method), own in table.groupby(["dataset", "method"], sort=False):
        x, mean, spread = own.sort_values("n_train").iloc[:, 2:].to_numpy(float).T
        panels.setdefault((method in apart, dataset), {})[method] = x, mean, spread
    if (published := table.dataset == paper.DATASET).any():
        x, mean = np.array(list(paper.ERRORS.items())).T
        panels.setdefault((False, paper.DATASET), {})[_THEIRS] = x, mean, 0 * mean
    figure = figures.learning_curves(panels)
    figure.suptitle(f"Profile {results.job.profile}")
    theirs = table.n_train.map(paper.ERRORS).where(published & (table.method == "code2vect"))
    return _say("learning_curves", results=results, frame=table.assign(paper=theirs), figure=figure)


def _shown(
    results: Results, datasets: list[str] | None, methods: dict[str, str]
) -> dict[str, list[str]]:
    """For each of these datasets on which any ran, the methods that did."""
    wanted = (name for name in results.datasets if datasets is None or name in datasets)
    return {name: ran for name in wanted if (ran := results.ran(name, methods))}


def _tables(results: Results, shown: dict[str, list[str]], methods: dict[str, str]) -> str:
    cases = []
    for dataset, ran in shown.items():
        size = min(reading.size(results, dataset, method) for method in ran)
        limit, rows = paper.BY_DATASET.get(dataset, {}).get(size), []
        for method in ran:
            percent = 100 * reading.errors(results, dataset, method).mean()
            error = f"{percent.mean():.2f}" + f" ± {percent.std():.2f}" * bool(percent.std() > 1e-7)
            others = [results.shown(dataset, method, TARGET, metric) for metric in ("mae", "r2")]
            others += [f"{reading.within(results, dataset, method, limit):.0%}"] if limit else []
            rows.append([f"`{method}`", error, *others])
        cases.append((dataset, size, limit, rows))
    return _say("tables", results=results, shown=shown, methods=methods, cases=cases)
