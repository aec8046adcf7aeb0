"""The stiffness paper's protocol beside ours: its scan, its cost table and its figures."""

from typing import Any

import numpy as np
import pandas as pd

from voxprop.pipeline import samples, store
from voxprop.pipeline.job import Task
from voxprop.pipeline.report.findings import listed
from voxprop.pipeline.report.results import Results, markdown
from voxprop.reporting.distributions import components
from voxprop.reporting.structures import gallery
from voxprop.structures import td
from voxprop.studies.comparison import first_folds
from voxprop.studies.stiffness import tda_steps
from voxprop.studies.stiffness.networks import described
from voxprop.studies.stiffness.populations import index_of
from voxprop.studies.stiffness.published import COUNTS, EPOCHS, SECONDS
from voxprop.studies.stiffness.scan_figure import curves

_STEPS = {
    "solver": "six load cases of the solver",
    "filtration": "the filtrations, one direction",
    "euler": "the Euler profile, one direction",
    "persistence": "persistence and its images, one direction",
    "descriptor": "the whole descriptor, seven directions",
}
_OF_FAMILIES = ("generator.td", "generator.attd")
_PARTS = {
    "euler": ("Euler profile", "intervals along each channel"),
    "persistence": ("persistence images", "pixels along each edge"),
}


def protocol(results: Results) -> str:
    """Read from the settings, so that it holds for every profile."""
    datasets, scan = results.params["dataset"], results.study.get("scan")
    rows = [
        [
            "Structures",
            "; ".join(f"{name}: {count}" for name, count in COUNTS.items())
            + ". All of 80³ voxels.",
            "; ".join(f"{name}: {results.origin(name)}" for name in results.datasets) + ".",
        ],
        [
            "Generators",
            "RTP with fractional wavenumbers; zeolites from a database.",
            "Wavenumbers are rounded, so that cells are periodic, and the nets are zeolite-like.",
        ],
        ["Labels", "A spectral solver, void at 1%.", "Finite elements, void at 1%."],
        [
            "Descriptors",
            "Void fills the corners of a turned cell; images have gudhi's default blur.",
            "The cell wraps; Gaussians of half a pixel are integrated over each pixel.",
        ],
    ]
    first = {method: run for (_, method), run in reversed(results.runs.items())}
    if run := first.get("tda"):
        rows.append(["CatBoost", "Its defaults: 1,000 trees of depth 6.", _catboost(run)])
    theirs = (
        "DenseNet-121 on whole volumes, with a first stride of 2×2×1; one a target group, for at "
        f"most {EPOCHS} epochs. Flips with probability 0.3 leave the targets alone."
    )
    ours = [f"`{m}`: {described(first[m])}" for m in ("densenet121", "cnn") if m in first]
    rows.append(["CNN", theirs, " ".join(ours) or "Not run."])
    if scan:
        count = datasets[scan["dataset"]]["tuning_samples"]
        extent = (
            f"On {count} {scan['dataset']} structures of its own, {first_folds(scan['folds'])}."
        )
        rows.append(["Descriptor scan", "On the scored TD structures, five folds.", extent])
    parts = ["## How this differs from the paper", markdown(["point", "the paper", "here"], rows)]
    return "\n\n".join([*parts, _left_out(results)])


def _catboost(run: dict[str, Any]) -> str:
    fixed = [
        f"{k} {v}" for k, v in run["settings"].items() if k not in run["tuned"] and v is not None
    ]
    tuned = (
        f" [Tuned](#tuning) on other structures: {listed(run['tuned'])}." if run["tuned"] else ""
    )
    return f"For `tda`: {', '.join(fixed)}.{tuned}"


def _left_out(results: Results) -> str:
    """The methods that the settings define, by where they did not run in full."""
    groups: dict[str, list[str]] = {}
    for method in results.params["method"][results.job.subject]:
        extents: dict[int | None, list[str]] = {}
        for dataset in results.datasets:
            if run := results.runs.get((dataset, method)):
                extents.setdefault(run["folds"], []).append(dataset)
        if extents != {None: results.datasets}:
            where = "; ".join(
                f"{first_folds(folds) if folds else 'all folds'} of {listed(datasets)}"
                for folds, datasets in extents.items()
            )
            groups.setdefault(f"On {where}" if where else "Not run", []).append(f"`{method}`")
    lines = [f"- {where}: {', '.join(methods)}." for where, methods in groups.items()]
    return (
        "\n".join(["To save time, this profile leaves some fits out.\n", *lines]) if lines else ""
    )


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
    spans = [
        f"`{part}` from {rows.r2.min():.3f} to {rows.r2.max():.3f}"
        for part, rows in trials.groupby("part", sort=False)
    ]
    text = (
        f"The paper's section S2, as an Optuna study of {len(trials)} trials on {origin}. Each "
        f"part of the descriptor is used alone, and R² runs for {' and for '.join(spans)}. The "
        "tables above keep the paper's settings. The trials are in "
        f"{results.csv('scan', trials)}."
    )
    return f"## Scan of the descriptor\n\n{text}\n\n{results.figure('scan', figure, 'The scan')}"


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
    rows = [[name, f"{ours[step]:.3g}", f"*{SECONDS[step]:g}*"] for step, name in _STEPS.items()]
    fits = results.costs.query("stage == 'evaluate'")
    resumable = any(run["settings"].get("checkpoint") for run in results.runs.values())
    stretch = ", but a network that continued from a checkpoint counts only from there" * resumable
    return "\n\n".join(
        [
            "## Cost",
            f"The paper's table S8: processor seconds, the mean of {len(names)} {dataset} "
            f"structures, profile `{results.job.profile}`, with every core busy. The paper's "
            "are from its own machine.",
            markdown(["step", "here", "*the paper's*"], rows),
            f"The {fits['count'].sum()} scored fits took {fits.total.sum() / 3600:.2f} processor "
            f"hours{stretch}. {results.csv('cost', results.costs)} has the seconds of each "
            "label, descriptor and fit.",
        ]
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
    return "\n\n".join(
        [
            "## The components",
            "The paper's section S7. Each histogram leaves out the outermost 0.5% on each side. "
            f"The table has mean magnitudes in {results.study['unit']}.",
            results.figure("components", figure, "Histograms of the 21 components"),
            markdown(["dataset", *groups], rows),
        ]
    )


def structures(results: Results, *, count: int = 5) -> str:
    """The first structure of each family of a dataset, or else its first `count`."""
    parts = ["## Structures"]
    for dataset in results.datasets:
        names = results.tested(dataset)
        chosen = {name: name for name in names[:count]}
        if results.params["dataset"][dataset].get("generator", {}).get("path") in _OF_FAMILIES:
            chosen = {}
            for name in names:
                chosen.setdefault(td.family_of(index_of(name)), name)
        volumes = {title: results.structure(dataset, name) for title, name in chosen.items()}
        figure = gallery({f"{name}, {(v != 0).mean():.0%} solid": v for name, v in volumes.items()})
        parts.append(f"**{dataset}**: {results.origin(dataset)}. The z axis points up.")
        parts.append(results.figure(f"structures_{dataset}", figure, f"Structures of {dataset}"))
    return "\n\n".join(parts)
