"""Von Mises plasticity of a whole element, as plain arithmetic on tuples.

An element yields when the root mean square of its von Mises stress reaches the yield stress. That
mean is taken from its strain energy, less that of its mean dilatation. So one radial return scales
its deviatoric strain and its hourglass modes alike: an element that is only bent yields too, and
just the mean dilatation stays elastic, which does not lock. Until it yields it is the elastic
solvers' element.

A voxel's parameters are its `STATE`, followed by its phase's constants:

    0        the trial elastic strain: its dilatation,
    1 to 5   its deviator's xx, yy, yz, xz and xy,
    6 to 17  and its hourglass modes
    18       the share of the trial deviator that the return leaves
    19       the weight of the tangent's rank-one part, along the direction of flow
    20, 21   the equivalent plastic strain before this step, and after it
    22, 23   the bulk and the shear modulus
    24       Lamé's lambda of the hourglass modes
    25, 26   the yield stress and the hardening, over three times the shear modulus
    27       1 if the forces are to include those of the present stress, and 0 for the tangent alone

See Simo and Hughes, Computational Inelasticity (1998), chapter 3, for the return and its tangent.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from voxprop.physics.elasticity.element import Modes, centre_strain, integrated, modal_work
from voxprop.physics.elasticity.laws import Law, Values, hooke
from voxprop.physics.elasticity.medium import Medium
from voxprop.runtime.jit import inlined

if TYPE_CHECKING:  # so that an edit to the materials or the volume compiles no kernel anew
    from voxprop.physics.elasticity.materials import Isotropic

STATE, PLASTIC_STRAIN, PRESTRESSED = 22, 21, 27
_NEVER = 1e6  # the yield strain of an elastic phase, and of a void

_ONE, _THIRD, _TINY = np.float32(1), np.float32(1 / 3), np.float32(1e-24)
# Only the tangent has these, so they change no result. It softens gradually over the first 3% past
# the yield surface, and keeps a little stiffness along the flow, which keeps it definite.
_ONSET, _MOST_FLOW = np.float32(30), np.float32(0.98)


def yielding(medium: Medium, solids: Sequence["Isotropic"]) -> Medium:
    """The unstrained plastic counterpart of an elastic `medium`, whose phases are the `solids`."""
    (lam, mu), table = medium.materials.lame, np.zeros((1 + len(solids), PLASTIC.size))
    table[:, 22:25] = np.transpose([lam + 2 / 3 * mu, mu, lam - medium.materials.excess])
    table[:, 25] = _NEVER
    for row, solid in zip(table[1:], solids, strict=True):
        if solid.yield_stress is not None:
            strains = np.divide([solid.yield_stress, solid.hardening], 3 * solid.lame[1])
            row[25:27] = np.minimum(strains, _NEVER)
    unstrained = np.eye(STATE, dtype=np.float32)[18, :, None, None, None]
    materials = medium.materials._replace(law=PLASTIC, table=table)
    state = np.broadcast_to(unstrained, (STATE, *medium.phase.shape))
    return replace(medium, materials=materials, fields=state)


@inlined
def _secant(strain: Values, p: Values) -> Values:
    mu = p[18] * p[23]
    return hooke(strain, (p[22] - (mu + mu) * _THIRD, mu))


@inlined
def _secant_hourglass(strain: Values, p: Values) -> Values:
    return hooke(strain, (p[18] * p[24], p[18] * p[23]))


@inlined
def _deviator(p: Values, geometry: Values) -> Modes:
    """The trial strain without its mean dilatation, as modes."""
    a, b, c = _ONE / geometry[0], _ONE / geometry[1], _ONE / geometry[2]
    zero = p[1] * np.float32(0)
    return (
        (a * p[1], b * p[5], c * p[4], p[6], p[7], p[8], p[9]),
        (zero, b * p[2], c * p[3], p[10], p[11], p[12], p[13]),
        (zero, zero, zero - c * (p[1] + p[2]), p[14], p[15], p[16], p[17]),
    )


@inlined
def _work(modes: Modes, forces: Modes) -> Any:
    centre, hourglass = modal_work(modes, forces)
    return centre + hourglass


@inlined
def _plus(f: Values, scale: Any, g: Values) -> Values:
    centre = f[0] + scale * g[0], f[1] + scale * g[1], f[2] + scale * g[2]
    xy, xz = f[3] + scale * g[3], f[4] + scale * g[4]
    return centre + (xy, xz, f[5] + scale * g[5], f[6] + scale * g[6])  # noqa: RUF005


@inlined
def _flow(law: Law, p: Values, modes: Modes, geometry: Values, forces: Modes) -> Modes:
    """From the secant's `forces` to the consistent tangent's, and those of the present stress."""
    returned = integrated(law, p, _deviator(p, geometry), geometry)
    scale, mean = p[27] - p[19] * _work(modes, returned), p[27] * p[22] * p[0]
    u, v = _plus(forces[0], scale, returned[0]), _plus(forces[1], scale, returned[1])
    w = _plus(forces[2], scale, returned[2])
    return (
        (u[0] + geometry[0] * mean, u[1], u[2], u[3], u[4], u[5], u[6]),
        (v[0], v[1] + geometry[1] * mean, v[2], v[3], v[4], v[5], v[6]),
        (w[0], w[1], w[2] + geometry[2] * mean, w[3], w[4], w[5], w[6]),
    )


PLASTIC = Law(_secant, 28, _secant_hourglass, _flow, STATE)


@inlined
def centre_stress(forces: Modes, geometry: Values) -> Values:
    (u, v, w), a, b, c = forces, _ONE / geometry[0], _ONE / geometry[1], _ONE / geometry[2]
    return a * u[0], b * v[1], c * w[2], c * v[2], c * u[2], b * u[1]


@inlined
def _moved(kept: Any, old: Values, share: Any, m: Values) -> Values:
    xy, xz = kept * old[0] + share * m[3], kept * old[1] + share * m[4]
    return xy, xz, kept * old[2] + share * m[5], kept * old[3] + share * m[6]


@inlined
def strained(
    law: Law, p: Values, modes: Modes, geometry: Values, share: Any, settle: Any
) -> tuple[Values, Any]:
    """The state after a `share` of the displacement `modes`, and its stress's work on all of that.

    `settle` is 1 at the start of a step, which makes the last step's flow permanent, and else 0.
    """
    kept, before = settle * p[18] + (_ONE - settle), settle * p[21] + (_ONE - settle) * p[20]
    xx, yy, zz, yz, xz, xy = centre_strain(modes, geometry)
    swelling = xx + yy + zz
    mean = swelling * _THIRD
    normal = kept * p[1] + share * (xx - mean), kept * p[2] + share * (yy - mean)
    shear = kept * p[3] + share * yz, kept * p[4] + share * xz, kept * p[5] + share * xy
    u, v = _moved(kept, p[6:10], share, modes[0]), _moved(kept, p[10:14], share, modes[1])
    w = _moved(kept, p[14:18], share, modes[2])
    trial = (p[0] + share * swelling,) + normal + shear + u + v + w  # noqa: RUF005

    deviator = _deviator(trial, geometry)
    forces = integrated(law, trial + (_ONE,) + p[19:], deviator, geometry)  # noqa: RUF005
    energy = _work(deviator, forces) + _TINY
    equivalent = math.sqrt(energy * _THIRD / (p[23] + _TINY))
    slope = p[26] / (_ONE + p[26])  # of the stress over the trial stress, while it flows
    left = min(slope + (p[25] + p[26] * before) / ((_ONE + p[26]) * equivalent), _ONE)
    flows = min((_ONE - left) * _ONSET, _MOST_FLOW)
    softening = flows * (left - slope) / (left * left * energy)
    state = trial + (left, softening, before, before + (_ONE - left) * equivalent)  # noqa: RUF005
    return state, left * _work(modes, forces) + p[22] * trial[0] * swelling
