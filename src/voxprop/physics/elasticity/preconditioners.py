"""The choice between the FFT and the multigrid, and the memory that each takes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxprop.physics.devices import CPU, require_room
from voxprop.physics.elasticity import cell, fields
from voxprop.physics.elasticity.solids import Moduli
from voxprop.physics.elasticity.sparse.cell import Sizes
from voxprop.runtime import memory

FFT, MULTIGRID = "fft", "multigrid"
PIECES_BYTES = 12  # a voxel, to find the pieces
BOX_BYTES, SPARSE_SCAN_BYTES = 3, 24  # a voxel, beside a cell: the phases, and a scan's means
FIELD_BYTES = 140  # a voxel, while the fields are made and the cell is gone
# Voxels, above which a scan holds one solution at a time. Other volumes do so only to fit the
# memory, since a second round on a load case then repeats its steps.
LARGE = 2**22


def least_bytes(voxels: int, with_fields: int) -> float:
    """What any solve takes, if it keeps the fields of so many voxels."""
    return max(PIECES_BYTES * voxels, FIELD_BYTES * with_fields)


def fft_bytes(shape: Sequence[int], periodic: bool, with_fields: int, lean: bool = False) -> float:
    """A `lean` cell has a quarter of a field for each other case of the same boundary."""
    box = BOX_BYTES * math.prod(shape) + fields.BYTES_A_VOXEL * with_fields
    solutions = 6 if not lean else 1 + (5 if periodic else 3) / 4
    return cell.bytes_needed(shape, periodic, solutions) + box


class Choice(NamedTuple):
    """The preconditioner to start with. After `most_steps` on one case, the FFT gives way.

    The FFT runs in a `LeanCell` if `lean`.
    """

    first: str
    most_steps: float = math.inf
    lean: bool = False


class Costs:
    """What the two preconditioners take on a device. These are the CPU's."""

    device = CPU

    def free_bytes(self) -> float:
        return memory.free_memory()

    def prefers_lean(self, shape: Sequence[int], periodic: bool) -> bool:
        return math.prod(shape) > LARGE and not periodic and min(shape) > 1

    def fft_bytes(self, shape: Sequence[int], periodic: bool, fields: int, lean: bool) -> float:
        return fft_bytes(shape, periodic, fields, lean)

    def multigrid_bytes(self, sizes: Sizes, cases: int) -> float:
        return sizes.bytes_needed(cases)

    def cycle(self, sizes: Sizes, voxels: int, periodic: bool) -> float:
        """The time of a step of the multigrid, in steps of the FFT."""
        return (2.5 * sizes.nodes + 6.5 * sizes.coarse + 30_000) / (voxels + 5000)


def choose_preconditioner(
    phase: np.ndarray,
    moduli: Moduli,
    edges: Sequence[float],
    periodic: bool,
    tol: float,
    with_fields: int,
    shape: Sequence[int],
    costs: Costs | None = None,
    parameters: np.ndarray | None = None,
) -> Choice:
    """The one that should be quicker or, if only the other fits in the memory, that one.

    `phase` numbers the columns of `moduli`, and has no loose pieces. Refuses if neither fits, and
    then names `shape`, which is the volume's before its axes were reordered. `parameters` are
    the medium's `fields`, which a cell copies.
    """
    costs, choice = costs or Costs(), Choice(FFT)
    free, copied = costs.free_bytes(), 0 if parameters is None else 4 * parameters.size
    whole = costs.fft_bytes(phase.shape, periodic, 0, False) + copied
    lean = not with_fields and (costs.prefers_lean(phase.shape, periodic) or whole > free)
    needs = {FFT: costs.fft_bytes(phase.shape, periodic, with_fields, lean) + copied}
    if min(phase.shape) > 1 and not phase.all():
        sizes = Sizes.of(phase > 0, edges)
        box = 6 if periodic else SPARSE_SCAN_BYTES
        cycle, sparsity = costs.cycle(sizes, phase.size, periodic), phase.size / sizes.elements
        needs[MULTIGRID] = costs.multigrid_bytes(sizes, 6) + box * phase.size + copied / sparsity
        choice = _quicker(cycle, sparsity, moduli, max(edges) / min(edges), periodic, tol)
    if max(needs.values()) > free:
        choice = Choice(min(needs, key=needs.__getitem__))
    require_room(costs.device, shape, 0, needs[choice.first])
    return choice._replace(lean=lean)


def _quicker(
    cycle: float, sparsity: float, moduli: Moduli, flatness: float, periodic: bool, tol: float
) -> Choice:
    """From costs of a load case, in steps of the FFT, that were fitted to foams and lattices.

    The multigrid's cost is predictable. That of the FFT grows without bound as the solid gets
    slender, so only its least is estimated, and the first steps show the rest.
    """
    lam, mu = moduli.lame[:, moduli.bearing]
    multigrid = 8 * cycle * math.sqrt(max(1.0, float((lam / mu).max()) / 2))
    fft = 5 * sparsity * flatness**0.4 * (1 if periodic else 2.5)
    if multigrid < fft:
        return Choice(MULTIGRID)
    return Choice(FFT, 1.2 * multigrid / moduli.softest**0.25 * max(1.0, -math.log10(tol) / 3))
