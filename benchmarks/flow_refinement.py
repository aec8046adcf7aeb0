"""How permeability depends on the voxel size and on the friction of steps, in Berea sandstone.

    python benchmarks/flow_refinement.py BEREA.ZIP [--published]

Two 64³ crops are solved between pressure faces, on finer and coarser voxels, in two ways:

- `smooth` samples one smooth surface anew, as a scan at another resolution would. The surface is
  the level 1/2 of a cubic spline through the crop, after a Gaussian of 0.7 voxels.
- `split` divides each voxel, which keeps the staircase and only refines the flow around it.

The rows are written to flow_refinement.csv, in about two processor minutes. `--published` solves
the two 128³ crops of flow_refinement.md instead.
"""

import argparse
import csv
from itertools import groupby, product
from pathlib import Path

import numpy as np
from scipy import ndimage

import voxprop
from voxprop.morphology.connectivity import pieces
from voxprop.physics.flow import grid
from voxprop.physics.flow.homogenisation import permeameter_flow
from voxprop.physics.transport import Options

STUDY = Path(__file__).with_suffix(".csv")
CORNERS = (0, 0, 0), (0, 256, 0)
PUBLISHED = (2.709, 2.212, 1.961), (2.960, 2.168, 0.587)  # 1e-13 m², for voxels of 2 µm
FRICTIONS = 0.0, 0.5, 1.0
# For each way to refine: the voxels to one of the scan's, the finest first; and the axes.
SAMPLINGS = {"smooth": ((3, 2, 1.5, 1, 0.75, 0.5), "xyz"), "split": ((3, 2, 1), "x")}


def crop(pore, corner, size):
    return pore[tuple(slice(start, start + size) for start in corner)]


def resampled(pore, way, factor):
    if way == "split":
        return np.kron(pore, np.ones((factor,) * 3, bool))
    blurred = ndimage.gaussian_filter(pore.astype(np.float32), 0.7)
    return ndimage.zoom(blurred, factor, order=3, mode="reflect", grid_mode=True) > 0.5


def solved(pore, factor, axes):
    """By axis: the permeability in the scan's voxels squared, and the throat in those solved."""
    numbers = ["xyz".index(name) for name in axes]
    found = pieces(pore, periodic=False)
    flow = permeameter_flow(found, pore.shape, [1 / factor] * 3, numbers, Options(3e-3))
    return {"xyz"[axis]: (flow.matrix[axis, axis], width) for axis, width in flow.throats.items()}


def study(pore):
    """Each row's `change` is against its own rule on the finest voxels."""
    finest = {}
    for (way, (factors, axes)), corner in product(SAMPLINGS.items(), CORNERS):
        for factor in factors:
            sample = resampled(crop(pore, corner, 64), way, factor)
            for friction in FRICTIONS:
                grid.STEP_FRICTION = friction
                for axis, (k, width) in solved(sample, factor, axes).items():
                    yield {
                        "refinement": way,
                        "step_friction": friction,
                        "factor": factor,
                        "crop": ":".join(map(str, corner)),
                        "axis": axis,
                        "throat": round(width, 2),
                        "permeability": float(f"{k:.5g}"),
                        "change": round(
                            k / finest.setdefault((way, corner, friction, axis), k) - 1, 4
                        ),
                    }


def add_errors(rows):
    """All rules have one limit. The rule that changes least in the last refinement gives it."""
    for way, (factors, _) in SAMPLINGS.items():
        own = [row for row in rows if row["refinement"] == way]
        last = [row for row in own if row["factor"] == factors[1]]
        best = min(
            FRICTIONS, key=lambda f: rms([r["change"] for r in last if r["step_friction"] == f])
        )
        references = [r for r in own if (r["factor"], r["step_friction"]) == (factors[0], best)]
        limits = {(row["crop"], row["axis"]): row["permeability"] for row in references}
        for row in own:
            error = round(row["permeability"] / limits[row["crop"], row["axis"]] - 1, 4)
            row["error"] = "" if row in references else error


def rms(values):
    return np.mean(np.square(values)) ** 0.5


def summarise(rows):
    def key(row):
        return row["refinement"], row["step_friction"], row["factor"]

    print("refinement  friction  factor  solves  throats       rms change  mean error  rms error")
    for (way, friction, factor), group in groupby(sorted(rows, key=key), key):
        table = [(row["throat"], row["change"], row["error"] or 0) for row in group]
        widths, changes, errors = np.array(table).T
        print(
            f"{way:10}  {friction:8}  {factor:6}  {len(errors):6}  {widths.min():4.1f} to "
            f"{widths.max():4.1f}  {rms(changes):10.1%}  {errors.mean():+10.1%}  {rms(errors):9.1%}"
        )


def published(pore):
    for corner, values in zip(CORNERS, PUBLISHED, strict=True):
        print(f"crop from {corner}, in 1e-13 m²\n  published  {values}")
        part = crop(pore, corner, 128)
        sleeved = (np.pad(part, [(int(a != b),) * 2 for a in "xyz"]) for b in "xyz")
        walled = [solved(each, 1, axis)[axis][0] for each, axis in zip(sleeved, "xyz", strict=True)]
        print("  no slip on the sides", *(f"{40 * k * (130 / 128) ** 2:.3f}" for k in walled))
        for way, factor in ("split", 1), ("split", 2), ("smooth", 2):
            found = solved(resampled(part, way, factor), factor, "xyz")
            cells = (f"{40 * k:.3f} (throat {width:.1f})" for k, width in found.values())
            print(f"  {way} by {factor}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--published", action="store_true")
    arguments = parser.parse_args()
    pores = voxprop.load(arguments.file).labels == 0
    if arguments.published:
        published(pores)
    else:
        table = list(study(pores))
        add_errors(table)
        with STUDY.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, table[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(table)
        summarise(table)
