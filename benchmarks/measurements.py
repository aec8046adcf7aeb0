"""Every measurement with its defaults, at a usual size and on ten times the voxels.

python benchmarks/measurements.py berea.zip bone_grey.zip

Each time is that of one call on one thread, after a small one that loads the kernels.
"""

import sys
import time
from dataclasses import replace
from functools import partial

import voxprop

EDGES = (80, 172)
QUARTZ, BONE = voxprop.Isotropic(95, 0.07), voxprop.Isotropic(18_000, 0.3)


def crop(volume, edge):
    return replace(volume, labels=volume.labels[:edge, :edge, :edge])


def generated(family, edge):
    options = {"porosity": (0.38, 0.38)} if family == "rtp" else {}
    return voxprop.Volume(voxprop.generate(family, size=edge, seed=0, index=0, **options), 50, "nm")


def main(berea: str, bone: str) -> None:
    rock = partial(crop, voxprop.load(berea, voxel_size="2um", crop=":172,:172,:172"))
    scan = voxprop.load(bone, smooth=1, threshold=63, voxel_size="19.5um")
    trabeculae = partial(crop, scan)
    cell, anode = (partial(generated, family) for family in ("rtp", "electrodes"))
    calls = [
        ("stiffness", "a periodic RTP cell", cell, {"phases": {1: BONE}}),
        ("stiffness", "sandstone", rock, {"phases": {255: QUARTZ}}),
        ("stiffness", "bone", trabeculae, {"phases": {1: BONE}}),
        ("compress", "bone", trabeculae, {"phases": {1: BONE}, "unit": "MPa"}),
        ("conductivity", "sandstone", rock, {"phases": {255: 7.7, 0: 0.6}}),
        ("tortuosity", "sandstone", rock, {"label": 0}),
        ("permeability", "sandstone", rock, {"label": 0}),
        ("morphometry", "sandstone", rock, {}),
        ("electrode", "a generated anode", anode, {"ni": 1, "ysz": 2, "pore": 0}),
    ]
    print(f"| measurement | of | {EDGES[0]}³, seconds | {EDGES[1]}³, seconds |\n|---|---|--:|--:|")
    for name, subject, make, options in calls:
        measure, seconds = partial(getattr(voxprop, name), threads=1, **options), []
        for volume in map(make, (48, *EDGES)):
            start = time.perf_counter()
            measure(volume)
            seconds.append(time.perf_counter() - start)
        print(f"| `{name}` | {subject} | {seconds[1]:.2g} | {seconds[2]:.3g} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
