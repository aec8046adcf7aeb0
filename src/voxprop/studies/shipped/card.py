"""The shipped model's card: what it learnt from, and how it did on what it never saw."""

import math
import os
from pathlib import Path

import pandas as pd

from voxprop.pipeline.job import Task
from voxprop.pipeline.report.results import Results, markdown
from voxprop.pipeline.schema import Options
from voxprop.prediction.stiffness import CELL_EDGES, POISSON_RATIOS
from voxprop.reporting.trust import error_against_width
from voxprop.structures.mixed import recipe
from voxprop.studies.shipped import sandstone

_HEADER = ["structures", "answered", "by the coarse solve", "median error", "worst error"]
_HEADER += ["over 10%", "worst modulus", "coverage", "of E", "of G", "of nu"]
_TESTS = {
    "fresh": "Fresh structures of the known families",
    "unseen": "Families that it never saw",
    "left out": "Each family left out in turn",
}
_BASELINES = {
    "error_unlearnt": "the finer solve, with nothing learnt",
    "error_scaled": "the finer solve, times one fitted constant",
    "error": "the model",
}


def scores(rows: pd.DataFrame) -> dict[str, float]:
    """The share that the model answers, and the quality of those answers alone."""
    own = rows[rows.answered]
    return {
        "answered": rows.answered.mean(),
        "by_coarse_solve": rows.by_coarse_solve.mean(),
        "median_error": own.error.median(),
        "worst_error": own.error.max(),
        "over_10_percent": (own.error > 0.1).mean(),
        "worst_modulus": own.modulus_error.max(),
        **own[["coverage", "coverage_E", "coverage_G", "coverage_nu"]].mean(),
    }


def _drawn_sizes(part: Options) -> list[int]:
    options = {key: part[key] for key in ("seed", "families", "sizes")}
    return [recipe(index=index, **options).size for index in range(part["samples"])]


def write(results: Results, model: Path, trials: pd.DataFrame) -> str:
    """Write card.md in the report's folder. Returns its text, with a figure of every trial."""
    ((dataset, _), run), *_ = results.runs.items()
    profile, calibration = results.job.profile, results.study["split"]["options"]["validation"]
    known = results.params["dataset"][dataset]["parts"].values()
    known = [draw for draw in known if draw["role"] == "scored" and draw["samples"]]
    families = dict.fromkeys(family for draw in known for family in draw["families"])
    sizes = [size for draw in known for size in _drawn_sizes(draw)]
    large = sum(size >= 48 for size in sizes)
    parts = [
        f"Profile `{profile}`. The model behind `voxprop predict` corrects a coarse solve and, "
        f"where that leaves doubt, a finer one, each by {run['settings']['members']} small "
        f"perceptrons: {model.stat().st_size / 1e6:.2f} MB in all. It takes a periodic cell of "
        "{} to {} cubic voxels a side, any E, and nu from {} to {}.".format(
            *CELL_EDGES, *POISSON_RATIOS
        ),
        f"It was made from {len(sizes)} generated structures "
        f"({', '.join(families)}; some elongated) of {min(sizes)}³ to {max(sizes)}³ voxels, "
        f"{large} of them of 48³ or more, labelled by voxprop's solver with its default element. "
        f"Of these, {calibration:.0%} were not learnt: half of them set the limits past which it "
        "declines, and the other half calibrate the intervals. The intervals hold for structures "
        "drawn like these; on others their coverage is only measured, below.",
        "Errors are relative Frobenius distances to the solver. The worst modulus is the most by "
        "which one of the Young's or shear moduli and the solver's exceeds the other. Coverage is "
        "the share inside their 90% intervals: of the components that are not zero by symmetry, "
        "and of the constants on the axes. All count only the model's own answers: the solver "
        "takes the rest. No structure below had a part in any weight, limit or interval.",
    ]
    for test, title in _TESTS.items():
        rows = trials[trials.test == test]
        groups = [*rows.groupby("family", sort=False), ("**all**", rows)]
        parts.append(f"## {title}")
        if test == "unseen":
            parts.append(
                "Nothing is fitted on these families. Spheres are akin to the ellipsoids that it "
                "learnt, and `tpms` to its surfaces."
            )
        if test == "left out":
            parts.append("A model trained and calibrated without it, on its fresh structures.")
        parts.append(markdown(["family", *_HEADER], map(_line, groups)))
        if test == "fresh":
            parts.append(markdown(["voxels a side", *_HEADER], map(_line, rows.groupby("size"))))
    parts += [*_baselines(trials), *_sandstone(results, model)]
    text = "\n\n".join(parts)
    title = "# Model card: stiffness of one solid with true voids"
    (results.folder / "card.md").write_text(f"{title}\n\n{text}\n", encoding="utf-8")

    panels = {
        title: trials[trials.test == test][["width", "error", "answered"]].to_numpy(float).T
        for test, title in _TESTS.items()
    }
    figure = error_against_width(panels)
    figure.suptitle(f"Profile {profile}")
    shown = results.figure("trust", figure, "Error against the intervals' width")
    link = results.csv("trials", trials)
    return f"{text}\n\n## Every structure\n\n{shown}\n\nThe rows are in {link}."


def _line(group: tuple[object, pd.DataFrame]) -> list[object]:
    name, rows = group
    shares = ("–" if math.isnan(share) else f"{share:.1%}" for share in scores(rows).values())
    return [name, len(rows), *shares]


def _baselines(trials: pd.DataFrame) -> list[str]:
    rows = []
    for test in "fresh", "unseen":
        own = trials[(trials.test == test) & trials.answered]
        for column, name in _BASELINES.items() if len(own) else ():
            figures = own[column].median(), own[column].max(), (own[column] > 0.1).mean()
            rows.append([test, name, *(f"{figure:.1%}" for figure in figures)])
    return [
        "## What learning adds",
        "On the structures that the model answers. The finer solve takes several times as long as "
        "the coarse one. The law of its blocks has a few constants, fitted once to 59 other cells.",
        markdown(["structures", "estimate", "median error", "worst error", "over 10%"], rows),
    ]


def _sandstone(results: Results, model: Path) -> list[str]:
    scan = Path(os.environ.get("VOXPROP_SCANS", ""), "berea.zip")
    if "VOXPROP_SCANS" not in os.environ or not scan.is_file():
        return []
    task = Task("Berea", "voxprop.prediction.stiffness:predict", {"scan": scan, "model": model})
    (found,) = results.job.map(sandstone.crops, [task], None)
    header = ["corner", "porosity", "source", "intervals' half-width", "error"]
    return [
        "## Berea sandstone",
        f"`predict` on {sandstone.CROPS} crops of {sandstone.CROP}³ along the diagonal of the scan "
        f"published with PorousMediaGan (Lukas Mosser), with nu = {sandstone.QUARTZ.nu}. A scan is "
        "not periodic, and goes to the solver. Here `--boundary periodic` says that it is, to show "
        "what the model makes of a real rock, wrapped at its faces.",
        markdown(header, found["rows"].tolist()),
    ]
