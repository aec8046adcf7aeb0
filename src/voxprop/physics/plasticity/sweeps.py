"""The visit to each element that plasticity adds to the traversals of `elasticity`.

The arguments are as for their sweeps. With an empty `move`, the first six `sums` gain the stress
of the linearised law. Otherwise `move` has the last two arguments of `law.strained`, the elements'
state is updated, and the first of the `sums` gains its work.
"""

import numpy as np

from voxprop.physics.elasticity import sweeps as full
from voxprop.physics.elasticity.element import Modes, constants, modal_forces
from voxprop.physics.elasticity.laws import Law, Values
from voxprop.physics.elasticity.medium import Packed, parameters_at
from voxprop.physics.elasticity.sparse import sweeps as listed
from voxprop.physics.plasticity.law import STATE, centre_stress, strained
from voxprop.runtime.jit import inlined, kernel
from voxprop.runtime.simd import LANES, load, splat, store, total


@inlined
def _visit(
    law: Law, packed: Packed, at: int, m: Modes, numbers: Values, move: np.ndarray, run: np.ndarray
) -> None:
    parameters = parameters_at(law, packed, at)
    if len(move):
        state, work = strained(law, parameters, m, numbers, move[0], move[1])
        store(run, 0, load(run, 0) + work)
        for k in range(STATE):
            store(packed[2], at * STATE + k * LANES, state[k])
    else:
        stress = centre_stress(modal_forces(law, parameters, m, numbers), numbers)
        for k in range(6):
            store(run, k * LANES, load(run, k * LANES) + stress[k])


@inlined
def _flush(run: np.ndarray, sums: np.ndarray) -> None:
    """From single precision to double, before rounding adds up."""
    for k in range(6):
        sums[k] += total(load(run, k * LANES))
        store(run, k * LANES, splat(0))


@kernel
def visit_grid(
    start: int,
    stop: int,
    law: Law,
    packed: Packed,
    geometry: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    move: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`sums` has a row for each plane."""
    nx, _, ny, pitch = field.shape
    width, run = len(packed[0]) // (nx * ny), np.zeros(6 * LANES, np.float32)
    numbers, uniform = constants(geometry, strain)
    for x in range(start, stop):
        for y in range(ny):
            rows = full._rows(field.shape, x, y)
            for z in range(0, width, LANES):
                m = full._modes(field, rows, z, ny * pitch, uniform)
                _visit(law, packed, (x * ny + y) * width + z, m, numbers, move, run)
            if y + 1 == ny or (y + 1) % (1 + 1024 // width) == 0:
                _flush(run, sums[x])


@kernel
def visit_list(
    start: int,
    stop: int,
    corners: np.ndarray,
    law: Law,
    packed: Packed,
    geometry: np.ndarray,
    strain: np.ndarray,
    field: np.ndarray,
    move: np.ndarray,
) -> np.ndarray:
    """Returns the `sums`."""
    numbers, uniform = constants(geometry, strain)
    sums, run = np.zeros(6), np.zeros(6 * LANES, np.float32)
    for batch in range(start, stop, 1024):
        for at in range(batch, min(batch + 1024, stop), LANES):
            _visit(law, packed, at, listed._modes(field, corners, at, uniform), numbers, move, run)
        _flush(run, sums)
    return sums
