"""The stiffness paper's protocol beside ours: its scan, its cost table and its figures."""

from typing import Any

import numpy as np
import pandas as pd

from voxprop.pipeline import samples, store
from voxprop.pipeline.job import Task
from voxprop.pipeline.report.findings import first_folds
from voxprop.pipeline.report.prose import Prose
from voxprop.pipeline.report.results import Results
from voxprop.reporting.distributions import components
from voxprop.reporting.structures import gallery
from voxprop.structures import td
from voxprop.studies.stiffness import tda_steps
from voxprop.studies.stiffness.networks import described
from voxprop.studies.stiffness.populations import index_of
from voxprop.studies.stiffness.published import COUNTS, EPOCHS, SECONDS
from voxprop.studies.stiffness.scan_figure import curves

_OF_FAMILIES = ("generator.td", "generator.attd")
_PARTS = {
    "euler": ("Euler profile", "intervals along each channel"),
    "persistence": ("persistence images", "pixels along each edge"),
}
_say = Prose(__file__, COUNTS=COUNTS, EPOCHS=EPOCHS, SECONDS=SECONDS, described=described)


def protocol(results: Results) -> str:
    """Read from the settings, so that it holds for every profile."""
    first = {method: run for (_, method), run in reversed(results.runs.items())}
    scan = results.study.get("scan")
    return _say("protocol", results=results, runs=first, scan=scan, left_out=_left_out(results))


def _left_out(results: Results) -> dict[tuple, list[str]]:
    """The methods that did not run in full, by the pairs of folds and datasets that they had."""
    groups: dict[tuple, list[str]] = {}
    for method in results.params["method"][results.job.subject]:
        extents: dict[int | None, tuple[str, ...]] = {}
        for dataset in results.datasets:
            if run := results.runs.get((dataset, method)):
                extents[run["folds"]] = (*extents.get(run["folds"], ()), dataset)
        if extents != {None: tuple(results.datasets)}:
            groups.setdefault(tuple(extents.items()), []).append(method)
    return groups


def scanned(results: Results) -> dict[str, Any]:
    return store.read_json(results.job.data("tuned") / "scan.json")


def scan(results: Results) -> str:
    if not (settings := results.study.get("scan")):
        return ""
    found = scanned(results)
    trials = pd.DataFrame(found["trials"])
    panels: dict[tuple[str, str], dict] = {}
    keys = ["part", "cone_height", "cone_radius", "ball_radius"]
    for (part, height, radius, ball), rows in trials.groupby(keys, sort=False):
        name = f"cone {height} high, radius {radius}" + (f"; ball {ball}" if ball else "")
        panels.setdefault(_PARTS[part], {})[name] = rows.resolution.to_numpy(), rows.r2.to_numpy()
    figure = curves(panels, f"R² of the target group {settings['target']}", "lengths in voxels")
    origin = (
        f"{found['samples']} {settings['dataset']} structures that are never scored, "
        f"{first_folds(found['folds'])}, profile {results.job.profile}"
    )
    figure.suptitle(origin)
    return _say("scan", results=results, trials=trials, origin=origin, figure=figure)


def cost(results: Results, *, count: int) -> str:
    """The paper's table S8, measured on the first `count` structures of the first dataset."""
    dataset = results.datasets[0]
    settings, folder = results.params["dataset"][dataset], results.job.data("structures") / dataset
    options = settings["labeller"]["options"] | {"materials": settings["materials"]}
    labeller = {"path": settings["labeller"]["path"], "options": options}
    names = store.read_json(folder / "index.json")["samples"][:count]
    arguments = [{"options": {"labeller": labeller}, "file": folder / f"{n}.npz"} for n in names]
    path = f"{tda_steps.__name__}:seconds"
    tasks = [Task(name, path, each) for name, each in zip(names, arguments, strict=True)]
    timed = [each["values"] for each in results.job.map(samples.measurement, tasks, None)]
    ours = dict(zip(tda_steps.STEPS, np.mean(timed, 0), strict=True))
    fits = results.costs.query("stage == 'evaluate'")
    resumable = any(run["settings"].get("checkpoint") for run in results.runs.values())
    return _say(
        "cost", results=results, count=len(names), ours=ours, fits=fits, resumable=resumable
    )


def distributions(results: Results) -> str:
    """The 21 components of the stiffness in each dataset."""
    tables = {d: results.predictions[d, "mean", "full"] for d in results.datasets}
    figure = components({d: table["true"] for d, table in tables.items()}, results.study["unit"])
    figure.suptitle(f"Profile {results.job.profile}")
    groups = [group for group in results.study["targets"] if group != "full"]
    rows = [
        [d, *(f"{abs(results.predictions[d, 'mean', g]['true']).mean():.3g}" for g in groups)]
        for d in results.datasets
    ]
    return _say("distributions", results=results, figure=figure, groups=groups, rows=rows)


def structures(results: Results, *, count: int = 5) -> str:
    """The first structure of each family of a dataset, or else its first `count`."""
    figures = {}
    for dataset in results.datasets:
        names = results.tested(dataset)
        chosen = {name: name for name in names[:count]}
        if results.params["dataset"][dataset].get("generator", {}).get("path") in _OF_FAMILIES:
            chosen = {}
            for name in names:
                chosen.setdefault(td.family_of(index_of(name)), name)
        volumes = {title: results.structure(dataset, name) for title, name in chosen.items()}
        titled = {f"{name}, {(v != 0).mean():.0%} solid": v for name, v in volumes.items()}
        figures[dataset] = gallery(titled)
    return _say("structures", results=results, figures=figures)
