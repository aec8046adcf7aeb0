"""The step rule's error on smooth bodies and on a binned scan, and its processor time.

    python benchmarks/step_rule.py BEREA.ZIP [--size N]

The bodies' converged values are good to 1 or 2%. Each is solved at 24³, 32³ and 40³.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import voxprop

BODIES = Path(__file__).parents[1] / "tests/samples/bodies"
SURFACES = "stepped", "smooth"


def body_errors(key, poor, rounded, surface):
    """In percent, with a row for each body and size, and a column for each axis."""
    images, errors = np.load(BODIES / "bodies.npz"), []
    for name, body in json.loads((BODIES / "converged.json").read_text()).items():
        k = {body["carrier"]: 1, 1 - body["carrier"]: poor}
        for size in (24, 32, 40) if body["rounded"] == rounded else ():
            image = images[f"{name}_{size}"]
            found = voxprop.conductivity(image, k, boundary="periodic", surface=surface)
            errors.append(100 * abs(found.matrix.diagonal() / body[key] - 1))
    return np.array(errors)


def bodies():
    for rounded in True, False:
        for key, poor in ("conductivity", 0), ("conductivity_contrast_100", 0.01):
            for surface in SURFACES:
                errors = body_errors(key, poor, rounded, surface)
                print(
                    f"{len(errors)} {'rounded bodies' if rounded else 'packs of grains'}, other "
                    f"k={poor}, {surface}: mean {errors.mean():.2f}%, "
                    f"worst axis {errors.max():.1f}%, worst body {errors.mean(axis=1).max():.1f}%"
                )


def halved(pores):
    """Binned by 2 at the same porosity. Blocks that are equally full go by their surroundings."""
    shares = pores.reshape([n for size in pores.shape for n in (size // 2, 2)]).mean(
        (1, 3, 5), "f4"
    )
    shares += gaussian_filter(shares, 1) / 8
    return shares > np.quantile(shares, 1 - pores.mean())


def scan(file, size):
    crop = {"crop": f":{size},:{size},:{size}"} if size else {}
    fine, binned = (voxprop.load(file, bin=n, **crop).labels == 0 for n in (1, 2))
    coarse = {"by `bin`": binned, "at the same porosity": halved(fine)}
    voxprop.tortuosity(binned[:64, :64, :64], 1)  # loads the kernels
    for surface in SURFACES:
        start = time.process_time()
        found = voxprop.tortuosity(fine, 1, surface=surface, threads=1)
        factors = ", ".join(f"{tau:.3f}" for tau in found.factors.values())
        print(f"{surface}: tau {factors}, in {time.process_time() - start:.2f} s")
        for name, pores in coarse.items():
            other = voxprop.tortuosity(pores, 1, surface=surface).diffusivity
            moved = (f"{other[axis] / d - 1:+.1%}" for axis, d in found.diffusivity.items())
            print(f"  halved {name}, D_eff moves by {', '.join(moved)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--size", type=int)
    arguments = parser.parse_args()
    bodies()
    scan(arguments.file, arguments.size)
