"""The whole's value as estimated from tiles, beside the direct solve.

python benchmarks/maps.py SCANS [CASE ...]

SCANS holds the volumes that are named below. A case is a volume's name, or `berea:permeability`.
The estimate was devised on Berea and the layers' tortuosity, and the interval of a stiffness on the
bone. The others were solved afterwards.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

import voxprop
from voxprop import Isotropic

PORES, SCAN = {"label": 0}, {"boundary": "mixed"}


def two_layers() -> np.ndarray:
    """An electrode with 45% of coarse pores below z = 60, and 28% of fine ones above."""
    random, layers = np.random.default_rng(0), []
    for sigma, porosity, thickness in (2.5, 0.45, 60), (1.5, 0.28, 84):
        field = ndimage.gaussian_filter(random.normal(size=(144, 144, thickness)), sigma)
        layers.append(field > np.quantile(field, porosity))
    return np.concatenate(layers, axis=2)


def all_three(solid: int, material: Isotropic) -> dict[str, dict]:
    elastic = {"phases": {solid: material}} | SCAN
    return {"tortuosity": PORES, "permeability": PORES | SCAN, "stiffness": elastic}


IRON = {"phases": {87: 0.5, 182: 80.4}} | SCAN
BONE = {"phases": {1: Isotropic(10000, 0.3)}} | SCAN
CASES = {  # the file, its keywords, the tiles' edges, and each property's options
    "berea": ("berea.zip", {}, [128], all_three(255, Isotropic(95, 0.07))),
    "layers": (None, {}, [48], all_three(1, Isotropic(150, 0.3))),
    "nmc": ("nmc_electrode.tiff", {"crop": ":128,:128,:128"}, [64], {"tortuosity": PORES}),
    "blobs": ("blobs.hdf5", {}, [33], all_three(1, Isotropic(1, 0.2))),
    "sofc": ("sofc.tif", {}, [31], {"tortuosity": PORES, "permeability": PORES | SCAN}),
    "iron": ("cast_iron.raw", {"shape": "100,100,100"}, [33], {"conductivity": IRON}),
    "bone": ("bone_trab1240.npz", {"dataset": "labels"}, [54], {"stiffness": BONE}),
}


def main(scans: str, *chosen: str) -> None:
    held = []
    for case, _, only in (each.partition(":") for each in chosen or CASES):
        file, reading, tiles, properties = CASES[case]
        labels = voxprop.load(Path(scans, file), **reading).labels if file else two_layers()
        for name, options in properties.items():
            if only not in ("", name):
                continue
            direct = getattr(voxprop, name)(labels, **options, mask="none", threads=1).headline()
            for tile in tiles:
                whole = {"reading": {"mask": "none"}, "workers": 1}
                found = voxprop.map_property(labels, name, tile=tile, **whole, **options)
                for key, value in direct.items():
                    error, low, high = (
                        np.divide([found.whole[key], *found.interval[key]], value) - 1
                    )
                    held.append(low <= 0 <= high)
                    print(f"{case:7} {tile:3} {key:7} {value:9.4g} {error:+7.1%}", end="  ")
                    print(f"({low:+.1%} to {high:+.1%})", "" if held[-1] else "missed", flush=True)
    print(f"the interval holds {sum(held)} of {len(held)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
