"""Which blend of one-point and full integration is closest to the smooth body's stiffness?

Smooth shapes are sampled on coarse grids, at a fixed solid fraction, and solved with several
blends. The limit is extrapolated, first order in the voxel edge, from 64³ and 128³: once with a
soft blend and once with `hex8`. Their mean is the reference and their gap is its uncertainty.
"""

from itertools import product

import numpy as np

import voxprop
from voxprop.physics.elasticity.solids import ELEMENTS
from voxprop.physics.elasticity.tensors import relative_error

BLENDS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0)
SIZES = (20, 32)
SHIFTS = np.random.default_rng(0).random((3, 3))


def waves(seed):
    rng = np.random.default_rng(seed)
    modes, phases = rng.integers(-3, 4, (20, 3)), rng.uniform(0, 2 * np.pi, 20)
    return lambda p: sum(np.cos(2 * np.pi * p @ q + a) for q, a in zip(modes, phases, strict=True))


def gyroid_sheet(p):
    return -abs((np.sin(2 * np.pi * p) * np.roll(np.cos(2 * np.pi * p), 1, -1)).sum(-1))


def diagonal_struts(p):
    p = abs(p % 1 - 0.5)
    return p.sum(-1) ** 2 / 3 - (p**2).sum(-1)


def pores(p):
    centres = np.random.default_rng(0).random((12, 3))
    return np.min([(((p - c + 0.5) % 1 - 0.5) ** 2).sum(-1) for c in centres], axis=0)


# Name, field, solid fraction, and the void's stiffness over the solid's.
BODIES = [
    ("random waves, 70% solid", waves(1), 0.7, 0),
    ("random waves, 50% solid", waves(2), 0.5, 0),
    ("random waves, 35% solid", waves(3), 0.35, 0),
    ("random waves, 35% solid, void at 1%", waves(3), 0.35, 0.01),
    ("gyroid sheet, 35% solid", gyroid_sheet, 0.35, 0),
    ("diagonal struts, 20% solid", diagonal_struts, 0.2, 0),
    ("spherical pores, 60% solid", pores, 0.6, 0),
]


def solve(field, fraction, void, size, blend, shift):
    values = field((np.moveaxis(np.indices((size,) * 3), 0, -1) + shift) / size)
    ELEMENTS["blended"] = blend
    phases = {0: voxprop.Isotropic(void, 0.33), 1: voxprop.Isotropic(1, 0.33)}
    solid = values > np.quantile(values, 1 - fraction)
    return voxprop.stiffness(solid, phases, boundary="periodic", element="blended", tol=3e-3).matrix


def main():
    print("| body | grid |", " | ".join(f"r = {r:g}" for r in BLENDS), "| limit known to |")
    print("|---|---|" + "--:|" * (len(BLENDS) + 1))
    errors = []
    for (name, *body), limits in ((body, []) for body in BODIES):
        for blend in (0.1, 1.0):
            limits.append(
                2 * solve(*body, 128, blend, SHIFTS[0]) - solve(*body, 64, blend, SHIFTS[0])
            )
        limit, gap = np.mean(limits, axis=0), relative_error(*limits)
        for size in SIZES:
            found = [solve(*body, size, *each) for each in product(BLENDS, SHIFTS)]
            found = np.reshape(found, (len(BLENDS), len(SHIFTS), 6, 6))
            errors.append(relative_error(found, limit).mean(1))
            sign = np.sign(np.trace(found.mean(1) - limit, axis1=1, axis2=2))
            cells = " | ".join(f"{100 * e:+.1f}" for e in sign * errors[-1])
            print(f"| {name} | {size}³ | {cells} | {100 * gap:.1f} |", flush=True)
    for name, summary in ("mean size", np.mean), ("largest", np.max):
        print(f"| **{name}** | |", " | ".join(f"{100 * e:.1f}" for e in summary(errors, 0)), "| |")


if __name__ == "__main__":
    main()
