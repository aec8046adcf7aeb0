"""The scan of Berea sandstone. It is other people's, and no part of the project."""

import os
from pathlib import Path

import numpy as np

from voxprop.volume import load


def sandstone_scan() -> Path | None:
    """berea.zip in the folder $VOXPROP_SCANS, if it is there."""
    file = Path(os.environ.get("VOXPROP_SCANS", ""), "berea.zip")
    return file if "VOXPROP_SCANS" in os.environ and file.is_file() else None


def grains(scan: Path) -> np.ndarray:
    """True in the solid."""
    return load(scan).labels != 0
