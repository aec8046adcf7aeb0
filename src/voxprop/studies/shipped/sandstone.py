"""The shipped model on a real rock. The scan is other people's, and no part of the project."""

from pathlib import Path
from typing import Any

import numpy as np

from voxprop.physics.elasticity.materials import Isotropic
from voxprop.physics.elasticity.tensors import relative_error
from voxprop.prediction.stiffness import predict
from voxprop.volume import load

QUARTZ = Isotropic(E=95.0, nu=0.1)
CROP, CROPS = 80, 3


def crops(path: str, scan: Path, model: Path) -> dict[str, Any]:
    """For crops along the diagonal, each taken as periodic: the model beside the solver."""
    labels, rows = load(scan).labels != 0, []
    for start in np.linspace(0, min(labels.shape) - CROP, CROPS).astype(int):
        box = slice(start, start + CROP)
        result, solved = (
            predict(labels[box, box, box], {1: QUARTZ}, boundary="periodic", model=file, threads=1)
            for file in (model, None)
        )
        errors = result.error, relative_error(result.matrix, solved.matrix)
        shown = [f"{error:.1%}" if result.source == "model" else "–" for error in errors]
        source = ": ".join(filter(None, (result.source, result.reason)))
        rows.append([str(start), f"{result.fractions[0]:.1%}", source, *shown])
    return {"rows": np.array(rows)}
