"""Whether a scan's stiffness belongs to the porosity that is printed beside it.

Twelve separate 80³ crops of Berea sandstone, as quartz, with the default settings. Their mean
Young's modulus should fall on a line in their porosity. Needs `berea.zip` in $VOXPROP_SCANS.
"""

import os
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import voxprop

EDGE, CROPS = 80, 12


def berea():
    with (
        zipfile.ZipFile(Path(os.environ["VOXPROP_SCANS"]) / "berea.zip") as archive,
        tempfile.TemporaryDirectory() as folder,
    ):
        name = next(name for name in archive.namelist() if name.endswith(".tif"))
        return voxprop.load(archive.extract(name, folder)).labels != 0


def main():
    solid, rows = berea(), []
    corners = np.array(list(np.ndindex(*np.floor_divide(solid.shape, EDGE)))) * EDGE
    for x, y, z in np.random.default_rng(0).permutation(corners)[:CROPS]:
        crop = solid[x : x + EDGE, y : y + EDGE, z : z + EDGE]
        found = voxprop.stiffness(crop, {1: voxprop.Isotropic(95, 0.07)}, threads=1)
        rows.append([found.fractions[0], found.E_x, found.E_y, found.E_z])
        print(
            f"at {x}, {y}, {z}: {found.boundary}, porosity {rows[-1][0]:.3f}, "
            f"E {np.mean(rows[-1][1:]):.1f} GPa, boundary {found.boundary_error:.0%}, "
            f"{sum(found.steps)} steps",
            flush=True,
        )
    porosity, *moduli = np.transpose(rows)
    for name, values in ("mean E", np.mean(moduli, 0)), *zip("xyz", moduli, strict=True):
        print(f"R² of {name} against the porosity: {np.corrcoef(porosity, values)[0, 1] ** 2:.3f}")


if __name__ == "__main__":
    main()
