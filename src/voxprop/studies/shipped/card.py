"""The shipped model's card: what it learnt from, and how it did on what it never saw."""

import math
import os
from pathlib import Path

import numpy as np
import pandas as pd

from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.tensors import engineering_constants, relative_error
from voxprop.pipeline.report.results import Results, markdown
from voxprop.prediction.stiffness import CELL_EDGES, POISSON_RATIOS, predict
from voxprop.reporting.trust import error_against_width
from voxprop.structures import td
from voxprop.volume import load

_HEADER = ["structures", "answered", "median error", "worst error", "within 10%", "coverage"]
_TESTS = {
    "fresh": "Fresh structures of the known families",
    "unseen": "Families that it never saw",
    "left out": "Each family left out in turn",
}
_STUDY = ("rtp", *td.MEMBERS)
_QUARTZ = {1: Isotropic(E=95.0, nu=0.1)}
_CROP = 80


def scores(rows: pd.DataFrame) -> dict[str, float]:
    """The share that the model answers, and the quality of those answers alone."""
    own = rows[rows.answered]
    return {
        "answered": rows.answered.mean(),
        "median_error": own.error.median(),
        "worst_error": own.error.max(),
        "within_10_percent": (own.error <= 0.1).mean(),
        "coverage": own.coverage.mean(),
    }


def write(results: Results, model: Path, trials: pd.DataFrame) -> str:
    """Write card.md in the report's folder. Returns its text, with a figure of every trial."""
    ((dataset, _), run), *_ = results.runs.items()
    profile, calibration = results.job.profile, results.study["split"]["options"]["validation"]
    known = results.params["dataset"][dataset]["parts"].values()
    known = [draw for draw in known if draw["role"] == "scored"]
    families = dict.fromkeys(family for draw in known for family in draw["families"])
    sizes = [size for draw in known for size in draw["sizes"]]
    parts = [
        f"Profile `{profile}`. The model behind `voxprop predict` is "
        f"{run['settings']['members']} small perceptrons that correct a coarse solve, "
        f"{model.stat().st_size / 1e6:.2f} MB in all. It takes a periodic cell of "
        "{} to {} cubic voxels a side, any E, and nu from {} to {}.".format(
            *CELL_EDGES, *POISSON_RATIOS
        ),
        f"It was made from {sum(draw['samples'] for draw in known)} generated structures "
        f"({', '.join(families)}; some elongated) of "
        f"{min(sizes)}³ to {max(sizes)}³ voxels, labelled by voxprop's "
        f"solver with its default element. Of these, {calibration:.0%} were not learnt "
        "but calibrate the intervals and the limits past which it declines. The intervals hold "
        "for structures drawn like these; on others their coverage is only measured, below.",
        "Errors are relative Frobenius distances to the solver. Coverage is the share of "
        "components inside their 90% intervals. Both count only the model's own answers: the "
        "solver takes the rest. No structure below was learnt or calibrated on, but the lower "
        "limit for a few thick bodies was chosen with the fresh ones' share answered in view.",
    ]
    for test, title in _TESTS.items():
        rows = trials[trials.test == test]
        groups = [*rows.groupby("family", sort=False), ("**all**", rows)]
        if test == "fresh":
            groups.insert(-1, ("**those of RTP, TD and ATTD**", rows[rows.family.isin(_STUDY)]))
        parts.append(f"## {title}")
        if test == "unseen":
            parts.append(
                "No weight, limit or interval is fitted on these families. But the features, the "
                "rule for declining and the grain-like training families were designed after "
                "errors on other structures of them, so expect less on a wholly new kind."
            )
        if test == "left out":
            parts.append("A model trained and calibrated without it, on its fresh structures.")
        parts.append(markdown(["family", *_HEADER], map(_line, groups)))
        if test == "fresh":
            parts.append(markdown(["voxels a side", *_HEADER], map(_line, rows.groupby("size"))))
    parts += _sandstone(model)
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


def _sandstone(model: Path) -> list[str]:
    """The scan is other people's, and no part of the project."""
    scan = Path(os.environ.get("VOXPROP_SCANS", ""), "berea.zip")
    if "VOXPROP_SCANS" not in os.environ or not scan.is_file():
        return []
    labels = load(scan).labels != 0
    rows = []
    for start in np.linspace(0, min(labels.shape) - _CROP, 3).astype(int):
        box = slice(start, start + _CROP)
        crop = labels[box, box, box]
        for boundary in ("auto", "periodic"):
            result = predict(crop, _QUARTZ, boundary=boundary, model=model)
            error = "–"
            if result.source == "model":
                solved = predict(crop, _QUARTZ, boundary=boundary, model=None)
                error = f"{relative_error(result.matrix, solved.matrix):.1%}"
            young = f"{engineering_constants(result.matrix)['E_hill']:.1f}"
            source = ": ".join(filter(None, (result.source, result.reason)))
            rows.append([start, f"{result.fractions[0]:.1%}", boundary, source, young, error])
    header = ["corner", "porosity", "`--boundary`", "source", "E (Hill), GPa", "model's error"]
    return [
        "## Berea sandstone",
        f"`predict` on three {_CROP}³ crops along the diagonal of the scan published with "
        "PorousMediaGan (Lukas Mosser), with E = 95 GPa and nu = 0.1. A scan is not periodic; "
        "saying that it is shows what the model makes of a real rock, wrapped at its faces.",
        markdown(header, rows),
    ]
