"""The staggered (MAC) grid of the pore voxels: their numbers, their neighbours and their walls.

A cell holds four values: the velocities through its lower x, y and z faces, and its pressure.
Cells are numbered by colour, so that no two neighbours have one colour. The last cell is a spare
that stands for every solid voxel, and whose values stay zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voxprop.runtime.jit import kernel

# How the volume ends along an axis. A closed end is a mirror plane: nothing passes it, and it adds
# no friction. Only x can be open: held at a pressure, with the flow normal to it.
PERIODIC, CLOSED, OPEN = "periodic", "closed", "open"

# A velocity's neighbour across the flow lies between two voxels. If both are solid, the wall is
# half a voxel away, which doubles the friction of a neighbour at rest. If one is, the neighbour
# lies on the edge of a step, and this share of that extra friction applies.
# benchmarks/flow_refinement.py compares the choices.
STEP_FRICTION = 0.0

HALF_FACE = 16

_SOLID, _PORE, _MIRROR, _OUTLET = range(4)


class Grid(NamedTuple):
    """For `count` cells and the spare one.

    Attributes
    ----------
    voxels : ndarray, shape (count,)
        Each cell's flat index in `shape`.
    neighbours : ndarray, shape (count + 1, 6)
        The cells below and above it along x, y and z.
    walls : ndarray of uint8, shape (count + 1, 3)
        For each velocity, two bits on each of its four neighbours across the flow: how many of
        that neighbour's two voxels are solid, or 3 beyond a closed end.
    friction : ndarray, shape (4, 256)
        By velocity and its `walls`, what they add to the diagonal of its Laplacian. The last row
        is for an x face on an open end.
    flags : ndarray of uint8, shape (count + 1,)
        Bits 0 to 3 are set if the cell's value of that number is an unknown. `HALF_FACE` is set if
        its x face lies on an open end, and so has half a control volume.
    colours : list of int
        The first cell of each of four colours, and `count`. The first two colours lie along the
        seams of periodic axes of odd length, and the others form a chessboard.
    shape : tuple of int
        The volume's, with one more layer for the outlet's faces if x is open.
    gradient : ndarray, shape (3,)
        1 / edge, or 0 along a periodic axis of one voxel.
    """

    voxels: np.ndarray
    neighbours: np.ndarray
    walls: np.ndarray
    friction: np.ndarray
    flags: np.ndarray
    colours: list[int]
    shape: tuple[int, ...]
    gradient: np.ndarray


def staggered_grid(pore: np.ndarray, edges: np.ndarray, ends: Sequence[str]) -> Grid:
    """The grid of a mask of shape (x, y, z), for voxels with `edges`."""
    flat = [end == PERIODIC and n == 1 for end, n in zip(ends, pore.shape, strict=True)]
    gradient = np.where(flat, 0, 1 / edges)
    is_open = ends[0] == OPEN
    kind = np.ascontiguousarray(pore, np.uint8)
    if is_open:
        kind = np.concatenate([kind, _OUTLET * kind[-1:]])
    shape = kind.shape
    odd = [end == PERIODIC and n % 2 and n > 1 for end, n in zip(ends, shape, strict=True)]
    seams = np.where(odd, np.array(shape) - 1, -1)
    number, voxels, colours = _numbered(kind, seams, int(np.count_nonzero(kind)))
    count = len(voxels)
    for axis, end in enumerate(ends):
        kind = _padded(kind, axis, end, _MIRROR if end == CLOSED else _SOLID)
        number = _padded(number, axis, end, count)
    neighbours = np.full((count + 1, 6), count, np.int32)
    walls, flags = np.zeros((count + 1, 3), np.uint8), np.zeros(count + 1, np.uint8)
    _connect(kind, number, is_open, neighbours, walls, flags)
    friction = _friction(gradient**2)
    return Grid(voxels, neighbours, walls, friction, flags, colours.tolist(), shape, gradient)


def _friction(laplacian: np.ndarray) -> np.ndarray:
    """A closed end takes away the friction of a neighbour at rest."""
    sides = np.array([0, STEP_FRICTION, 1, -1])[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3]
    whole = [sides @ np.repeat(np.delete(laplacian, axis), 2) for axis in range(3)]
    return np.array([*whole, whole[0] / 2 - laplacian[0]])


def _padded(values: np.ndarray, axis: int, end: str, fill: int) -> np.ndarray:
    widths = [(int(a == axis),) * 2 for a in range(3)]
    if end == PERIODIC:
        return np.pad(values, widths, "wrap")
    return np.pad(values, widths, constant_values=fill)


@kernel
def _numbered(
    kind: np.ndarray, seams: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each voxel's cell, each cell's voxel, and the first cell of each colour."""
    number, voxels = np.empty(kind.shape, np.int32), np.empty(count, np.uint32)
    first = np.zeros(6, np.int64)
    for counted in range(2):
        at = 0
        for x in range(kind.shape[0]):
            for y in range(kind.shape[1]):
                for z in range(kind.shape[2]):
                    number[x, y, z] = count
                    if kind[x, y, z]:
                        seam = (x == seams[0]) ^ (y == seams[1]) ^ (z == seams[2])
                        colour = (x + y + z) % 2 + (0 if seam else 2)
                        if counted:
                            number[x, y, z] = first[colour + 1]
                            voxels[first[colour + 1]] = at
                        first[colour + 2 - counted] += 1
                    at += 1
        for colour in range(0 if counted else 4):
            first[colour + 2] += first[colour + 1]
    return number, voxels, first[:5]


@kernel
def _connect(
    kinds: np.ndarray,
    numbers: np.ndarray,
    is_open: bool,
    neighbours: np.ndarray,
    walls: np.ndarray,
    flags: np.ndarray,
) -> None:
    """Fill in the last three arrays, from the first two, which have a rim of one voxel."""
    nx, ny, nz = kinds.shape
    kind, number, strides = kinds.ravel(), numbers.ravel(), (ny * nz, nz, 1)
    for x in range(1, nx - 1):
        for y in range(1, ny - 1):
            for at in range((x * ny + y) * nz + 1, (x * ny + y + 1) * nz - 1):
                if kind[at] == _SOLID:
                    continue
                cell, end = number[at], is_open and (x == 1 or x == nx - 2)
                bits = 8 * (kind[at] == _PORE) + HALF_FACE * end
                for a in range(3):
                    neighbours[cell, 2 * a] = number[at - strides[a]]
                    neighbours[cell, 2 * a + 1] = number[at + strides[a]]
                    below, above = at - strides[a], at
                    if end and a == 0:  # its mirror image lies on the face's other side
                        below = above = at if x == 1 else below
                    if kind[below] != _PORE or kind[above] != _PORE:
                        continue
                    bits += 1 << a
                    code = 0
                    for side in range(6):
                        b = side >> 1
                        step = strides[b] if side & 1 else -strides[b]
                        if b == a:
                            continue
                        pores = (kind[below + step] == _PORE) + (kind[above + step] == _PORE)
                        code = 4 * code + (3 if kind[above + step] == _MIRROR else 2 - pores)
                    walls[cell, a] = code
                flags[cell] = bits
