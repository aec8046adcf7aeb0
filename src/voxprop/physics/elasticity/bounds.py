"""Bounds on the moduli of a mixture, from the shares of its materials alone."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from voxprop.physics.elasticity.graded import PowerLaw
from voxprop.physics.elasticity.materials import (
    VOID,
    Isotropic,
    Material,
    TransverselyIsotropic,
)
from voxprop.physics.phases import phase_mask, unit_directions
from voxprop.volume.core import Volume

Range = tuple[float, float]
_POWERS = np.array(list(combinations_with_replacement(range(3), 4)))  # the 15 quartic monomials
_AXES = np.eye(3)[_POWERS].sum(1)  # 15 directions whose values determine a quartic form


def mixture(
    volume: Volume, fractions: Mapping[int, float], materials: Mapping[int, Any]
) -> tuple[dict[int, float], dict[int, Any]]:
    """Fractions of uniform materials that have the bounds of a volume with fields."""
    parts: list[tuple[float, Material]] = []
    for label, fraction in fractions.items():
        material = materials[label]
        if isinstance(material, PowerLaw) and volume.grey is not None:
            found = _by_modulus(material, volume.grey[phase_mask(volume, label)])
        elif isinstance(material, TransverselyIsotropic) and volume.directions is not None:
            found = _by_axis(material, volume.directions[phase_mask(volume, label)])
        else:
            found = [(1.0, material)]
        parts += [(fraction * share, each) for share, each in found]
    shares, uniform = zip(*parts, strict=True)
    return dict(enumerate(shares)), dict(enumerate(uniform))


def _by_modulus(law: PowerLaw, grey: np.ndarray) -> list[tuple[float, Material]]:
    """Classes 4% wide, each at its mean. Reuss's bound is then high by up to 2e-4."""
    young = law.young(grey)
    void, young = float(np.mean(young == 0)), young[young > 0]
    classes = (16 * np.log2(young.max(initial=0) / young)).astype(int)
    sums = zip(np.bincount(classes).tolist(), np.bincount(classes, young).tolist(), strict=True)
    solids = [(n / grey.size, Isotropic(max(total / n, 1e-30), law.nu)) for n, total in sums if n]
    return [*solids, *[(void, VOID)] * bool(void)]


def _by_axis(fibre: TransverselyIsotropic, directions: np.ndarray) -> list[tuple[float, Material]]:
    """A stiffness and a compliance are quartic forms in the unit axis, so 15 axes that have the
    same fourth moments have the same means. Some of their shares are negative.
    """

    def moments(axes: np.ndarray) -> np.ndarray:
        n = unit_directions(axes).T
        return np.array([np.mean(n[i] * n[j] * n[k] * n[m], dtype=float) for i, j, k, m in _POWERS])

    shares = np.linalg.solve(np.transpose([moments(a[None]) for a in _AXES]), moments(directions))
    return [(share, replace(fibre, axis=a)) for share, a in zip(shares, _AXES, strict=True)]


def voigt_reuss_tensors(
    fractions: Mapping[int, float], materials: Mapping[int, Material]
) -> np.ndarray:
    """Reuss's stiffness and Voigt's, shape (2, 6, 6)."""
    shares = list(fractions.values())
    matrices = np.array([materials[label].matrix for label in fractions])
    reuss = np.zeros((6, 6))
    if matrices.any((1, 2)).all():
        reuss = np.linalg.inv(np.tensordot(shares, np.linalg.inv(matrices), 1))
    return np.array([reuss, np.tensordot(shares, matrices, 1)])


def hashin_shtrikman(
    fractions: Mapping[int, float], materials: Mapping[int, Isotropic]
) -> dict[str, Range]:
    """Of `K`, `G` and `E` in an isotropic mixture of isotropic phases (Berryman 1995)."""
    lam, shear = np.array([materials[label].lame for label in fractions]).T
    share, bulk = np.array(list(fractions.values())), lam + 2 / 3 * shear

    def mixed(moduli: np.ndarray, shift: float) -> float:
        return float(1 / (share @ (1 / (moduli + shift))) - shift) if all(moduli + shift) else 0.0

    def around(k: float, g: float) -> tuple[float, ...]:
        shift = g / 6 * (9 * k + 8 * g) / (k + 2 * g) if g else 0
        k, g = mixed(bulk, 4 / 3 * g), mixed(shear, shift)
        return k, g, 9 * k * g / (3 * k + g or 1)

    low, high = around(bulk.min(), shear.min()), around(bulk.max(), shear.max())
    return dict(zip("KGE", zip(low, high, strict=True), strict=True))
