"""Conductivity tensors and thermal expansion: against FANS, Levin's formula and finer grids.

python benchmarks/tensors.py tows | levin | resolution
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import voxprop
from voxprop.physics.conduction import trilinear
from voxprop.physics.conduction.conductors import conductor
from voxprop.physics.transport import Options

CASES = Path(__file__).parents[1] / "tests/materials"
RESIN = voxprop.Isotropic(3.5, 0.35, alpha=60e-6)
GLASS = voxprop.Isotropic(72, 0.22, alpha=5e-6)
RUBBER = voxprop.Isotropic(0.003, 0.4999, alpha=200e-6)


def distance(matrix, reference):
    return np.linalg.norm(matrix - np.array(reference)) / np.linalg.norm(reference)


def waves(size, seed):
    """A smooth periodic body at the voxels' centres, with about three features along an edge."""
    rng, at = np.random.default_rng(seed), (np.indices((size,) * 3).T + 0.5) / size
    vectors = rng.integers(-2, 3, (12, 3))
    return np.cos(2 * np.pi * (at @ vectors.T + rng.random(12))).sum(-1) > rng.uniform(-1.5, 1)


def tows():
    fans = json.loads((CASES / "tows_conductivity.json").read_text())
    volume, refined = voxprop.load(CASES / "tows.npz"), fans["conductivity_split_in_27"]
    phases = {0: 0.2} | {n: conductor(None, 10, 1, axis) for n, axis in enumerate(fans["axes"], 1)}
    hex8 = trilinear.homogenise(volume, phases, "periodic", Options(1e-5), "hex8").matrix
    print(f"fully integrated, to FANS: {distance(hex8, fans['conductivity']):.1e}")
    result = voxprop.conductivity(volume, phases)
    for name, matrix in ("voxprop", result.matrix), ("FANS", fans["conductivity"]):
        print(f"{name}, to the value with each voxel split in 27: {distance(matrix, refined):.1%}")
    print(f"steps: {result.steps}")


def levin():
    """The formula is fed a stiffness at a hundredth of the tolerance."""
    for seed, (first, second) in product(range(10, 14), [(RESIN, GLASS), (RUBBER, RESIN)]):
        labels, phases = waves(32, seed), {0: first, 1: second}
        stiffness = voxprop.stiffness(labels, phases, boundary="periodic", tol=1e-5)
        a, b = ((1 - 2 * each.nu) / each.E for each in (first, second))
        swelling = np.linalg.inv(stiffness.matrix)[:3].sum(0) / [1, 1, 1, 2, 2, 2]
        excess = swelling[[[0, 5, 4], [5, 1, 3], [4, 3, 2]]] - a * np.eye(3)
        exact = first.alpha * np.eye(3) + (second.alpha - first.alpha) / (b - a) * excess
        result = voxprop.expansion(labels, phases, boundary="periodic")
        usual = sum(voxprop.stiffness(labels, phases, boundary="periodic").steps)
        print(
            f"{first} and {second}: off by {distance(result.matrix, exact):.0e}, stated "
            f"{result.error:.0e}, {sum(result.steps) / usual:.1f} times the stiffness's steps"
        )


def resolution():
    """Diagonal terms at 24³ and 32³, against their extrapolation from 48³ and 96³."""
    k = conductor(None, 10, 1, Rotation.random(rng=0).apply([0, 0, 1]))
    measurements = {
        "a tensor with pores": lambda v: voxprop.conductivity(v, {1: k}, boundary="periodic"),
        "a tensor in resin": lambda v: voxprop.conductivity(v, {0: 0.2, 1: k}, boundary="periodic"),
        "expansion": lambda v: voxprop.expansion(v, {0: RESIN, 1: GLASS}, boundary="periodic"),
    }
    bodies = [{size: waves(size, seed) for size in (24, 32, 48, 96)} for seed in range(5)]
    for name, measure in measurements.items():
        errors, stated = [], []
        for body in bodies:
            *scored, fine, finest = map(measure, body.values())
            for result in scored:
                limit = (2 * finest.matrix - fine.matrix).diagonal()
                errors += abs(limit / result.matrix.diagonal() - 1).tolist()
                stated += [result.uncertainty["resolution"]] * 3
        print(
            f"{name}: error {np.mean(errors):.1%} on average and {max(errors):.1%} at most, stated "
            f"{np.mean(stated):.1%}, covered {np.less(errors, stated).sum()} of {len(errors)}"
        )


if __name__ == "__main__":
    {"tows": tows, "levin": levin, "resolution": resolution}[sys.argv[1]]()
