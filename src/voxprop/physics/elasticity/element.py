"""The trilinear element, in modes. Like a law, it is plain arithmetic on tuples.

Sums and differences of an element's eight corner values along each axis give the coefficients of
x, y, z, xy, xz, yz and xyz in its displacement: seven *modes* a component. Those monomials are
orthogonal on the element, so the parts of the strain that vary as each of them do no work on each
other. The first three modes carry the strain at the centre, which is all that one-point integration
sees. The other four are the hourglass modes, weighted by `blend`: K = K1 + blend (K8 - K1).

Corner 4 i + 2 j + k is i planes on along x, j along y and k along z. Forces and energies are those
of a unit volume.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.physics.elasticity.laws import Law, Values
from voxprop.runtime.jit import inlined

Modes = tuple[Values, Values, Values]  # of the three components


def geometry_of(edges: Sequence[float], blend: float) -> np.ndarray:
    """From modes to gradients along each axis; then the weights of linear and bilinear strains."""
    return np.array([*(0.25 * min(edges) / np.array(edges)), blend / 3, blend / 9], np.float32)


@inlined
def constants(geometry: np.ndarray, strain: np.ndarray) -> tuple[Values, Values]:
    """The `geometry` as a tuple, and a uniform strain as the modes that it adds."""
    a, b, c = geometry[0], geometry[1], geometry[2]
    normal = strain[0] / a, strain[1] / b, strain[2] / c
    uniform = normal[0], normal[1], normal[2], strain[3] / c, strain[4] / c, strain[5] / b
    return (a, b, c, geometry[3], geometry[4]), uniform


@inlined
def to_modes(c: Values) -> Values:
    """From the values of one component at the eight corners."""
    s00, s01, s10, s11 = c[1] + c[0], c[3] + c[2], c[5] + c[4], c[7] + c[6]
    z00, z01, z10, z11 = c[1] - c[0], c[3] - c[2], c[5] - c[4], c[7] - c[6]
    y0, y1, z0, z1, yz0, yz1 = s01 - s00, s11 - s10, z01 + z00, z11 + z10, z01 - z00, z11 - z10
    return (s10 - s00) + (s11 - s01), y1 + y0, z1 + z0, y1 - y0, z1 - z0, yz1 + yz0, yz1 - yz0


@inlined
def to_corners(f: Values) -> Values:
    """The transpose of `to_modes`."""
    x, y, z, xy, xz, yz, xyz = f
    y0, y1, z0, z1, yz0, yz1 = y - xy, y + xy, z - xz, z + xz, yz - xyz, yz + xyz
    s00, s01, s10, s11 = (np.float32(0) - x) - y0, y0 - x, x - y1, x + y1
    z00, z01, z10, z11 = z0 - yz0, z0 + yz0, z1 - yz1, z1 + yz1
    return s00 - z00, s00 + z00, s01 - z01, s01 + z01, s10 - z10, s10 + z10, s11 - z11, s11 + z11


@inlined
def with_uniform(u: Values, v: Values, w: Values, uniform: Values) -> Modes:
    """The modes of the whole displacement: those of a fluctuation and of a uniform strain."""
    return (
        (u[0] + uniform[0], u[1] + uniform[5], u[2] + uniform[4], u[3], u[4], u[5], u[6]),
        (v[0], v[1] + uniform[1], v[2] + uniform[3], v[3], v[4], v[5], v[6]),
        (w[0], w[1], w[2] + uniform[2], w[3], w[4], w[5], w[6]),
    )


@inlined
def _strain(x: Values, y: Values, z: Values, geometry: Values) -> Values:
    """From the modes that are the displacement's slope along x, along y and along z."""
    a, b, c = geometry[:3]
    normal = a * x[0], b * y[1], c * z[2]
    yz, xz, xy = c * z[1] + b * y[2], c * z[0] + a * x[2], b * y[0] + a * x[1]
    return normal[0], normal[1], normal[2], yz, xz, xy


@inlined
def centre_strain(modes: Modes, geometry: Values) -> Values:
    u, v, w = modes
    return _strain((u[0], v[0], w[0]), (u[1], v[1], w[1]), (u[2], v[2], w[2]), geometry)


@inlined
def modal_forces(law: Law, parameters: Values, modes: Modes, geometry: Values) -> Modes:
    """The element matrix, applied in modes."""
    forces = integrated(law, parameters, modes, geometry)
    return law.coupling(law, parameters, modes, geometry, forces)


@inlined
def integrated(law: Law, parameters: Values, modes: Modes, geometry: Values) -> Modes:
    """The modal forces of the law's stress."""
    (u, v, w), zero = modes, modes[0][0] * np.float32(0)
    none, xy, xz = (zero, zero, zero), (u[3], v[3], w[3]), (u[4], v[4], w[4])
    yz, xyz = (u[5], v[5], w[5]), (u[6], v[6], w[6])
    # The stress at the centre, and its parts that vary as x, y, z, yz, xz and xy.
    s = law.stress(centre_strain(modes, geometry), parameters)
    x = law.hourglass(_strain(none, xy, xz, geometry), parameters)
    y = law.hourglass(_strain(xy, none, yz, geometry), parameters)
    z = law.hourglass(_strain(xz, yz, none, geometry), parameters)
    p = law.hourglass(_strain(xyz, none, none, geometry), parameters)
    q = law.hourglass(_strain(none, xyz, none, geometry), parameters)
    r = law.hourglass(_strain(none, none, xyz, geometry), parameters)
    parts = s, x, y, z, p, q, r
    along_x, along_y = _component(parts, 0, 5, 4, geometry), _component(parts, 5, 1, 3, geometry)
    return along_x, along_y, _component(parts, 4, 3, 2, geometry)


@inlined
def _component(parts: tuple[Values, ...], i: int, j: int, k: int, geometry: Values) -> Values:
    """One component's forces, from its row i, j, k of each part of the stress."""
    (s, x, y, z, p, q, r), (a, b, c, linear, bilinear) = parts, geometry
    d, e, f = a * linear, b * linear, c * linear
    xyz = a * bilinear * p[i] + b * bilinear * q[j] + c * bilinear * r[k]
    xy, xz, yz = e * x[j] + d * y[i], f * x[k] + d * z[i], f * y[k] + e * z[j]
    return a * s[i], b * s[j], c * s[k], xy, xz, yz, xyz


@inlined
def modal_work(modes: Modes, forces: Modes) -> tuple[Any, Any]:
    """Twice the energy at the centre, and in the hourglass modes."""
    u, v, w = _work(modes[0], forces[0]), _work(modes[1], forces[1]), _work(modes[2], forces[2])
    return u[0] + v[0] + w[0], u[1] + v[1] + w[1]


@inlined
def _work(m: Values, f: Values) -> tuple[Any, Any]:
    centre = m[0] * f[0] + m[1] * f[1] + m[2] * f[2]
    return centre, m[3] * f[3] + m[4] * f[4] + m[5] * f[5] + m[6] * f[6]
