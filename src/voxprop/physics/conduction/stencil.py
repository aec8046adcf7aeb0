"""Kernels on a grid of conductances whose nodes are stored by colour, as on a chessboard.

All strides of the grid are odd, so flat index i has colour i % 2 (0 is red, 1 is black) and place
i // 2 among its colour. Its six neighbours have the other colour and lie at constant offsets, so
every loop runs over whole vectors. `weights[axis, colour, place]` joins a node to the next one.
With one conductor they can be bytes, in units of each axis's `scales`.
Threads share out chunks, and sums are kept by chunk, so their number does not change a result.
"""

from typing import Any, TypeAlias

import numpy as np

from voxprop.physics.conduction.links import conductance
from voxprop.physics.linalg.aggregation import Scales, in_units
from voxprop.runtime.jit import compiled, inlined, kernel

CHUNK = 8192
FREE, FIXED, COPY = 1, 2, 3

# A colour's first and last place but one; then offsets to its six weights, and its six neighbours.
Reach: TypeAlias = tuple[int, ...]

summing = compiled(error_model="numpy", fastmath={"reassoc", "contract"})


def reach(colour: int, strides: tuple[int, ...], size: int, places: int) -> Reach:
    """For all nodes of a colour but those in the first and last plane."""
    weights, neighbours = [], []
    for axis, stride in enumerate(strides):
        up, down = (colour + stride) >> 1, (colour - stride) >> 1
        weights += [(2 * axis + colour) * places, (2 * axis + 1 - colour) * places + down]
        neighbours += [up, down]
    first, last = ((at + 1 - colour) // 2 for at in (strides[0], size - strides[0]))
    return first, last, *weights, *neighbours


@inlined
def _chunk(to: Reach, chunk: int) -> range:
    return range(to[0] + chunk * CHUNK, min(to[0] + (chunk + 1) * CHUNK, to[1]))


@inlined
def _at(values: np.ndarray, place: int) -> float:
    return np.float64(values[np.uint64(place)])  # unsigned: no test for a negative index


@inlined
def _sums(
    weights: np.ndarray, scales: Scales, to: Reach, values: np.ndarray, k: int
) -> tuple[float, float]:
    """A node's total conductance, and its neighbours' values weighted by conductance."""

    def along(axis: int) -> tuple[float, float]:
        up, down = _at(weights, k + to[2 + 2 * axis]), _at(weights, k + to[3 + 2 * axis])
        pull = up * _at(values, k + to[8 + 2 * axis]) + down * _at(values, k + to[9 + 2 * axis])
        return in_units(up + down, scales, axis), in_units(pull, scales, axis)

    x, y, z = along(0), along(1), along(2)
    return 1e-300 + x[0] + y[0] + z[0], x[1] + y[1] + z[1]


@summing
def to_red(
    weights: np.ndarray,
    scales: Scales,
    to: Reach,
    kind: np.ndarray,
    black: np.ndarray,
    red: np.ndarray,
    mean: bool,
    start: int,
    stop: int,
) -> None:
    """red = the weighted sum, or the weighted mean, of its neighbours."""
    for chunk in range(start, stop):
        for k in _chunk(to, chunk):
            total, weighted = _sums(weights, scales, to, black, k)
            free = kind[np.uint64(k)] == FREE
            red[np.uint64(k)] = free * (weighted / total if mean else weighted)


@summing
def to_black(
    weights: np.ndarray,
    scales: Scales,
    to: Reach,
    kind: np.ndarray,
    red: np.ndarray,
    base: np.ndarray,
    factor: float,
    out: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """out = base + factor * the neighbours' weighted mean. Sums base * conductance * out."""
    for chunk in range(start, stop):
        product = 0.0
        for k in _chunk(to, chunk):
            total, weighted = _sums(weights, scales, to, red, k)
            own = _at(base, k)
            value = (kind[np.uint64(k)] == FREE) * (own + factor * weighted / total)
            out[np.uint64(k)] = value
            product += own * total * value
        sums[chunk] = product


@summing
def mutual_energy(
    weights: np.ndarray,
    scales: Scales,
    to: Reach,
    kind: np.ndarray,
    red: np.ndarray,
    black: np.ndarray,
    other_red: np.ndarray,
    other_black: np.ndarray,
    sums: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Sums conductance times the drops of two fields, over the links; each has one red end."""
    for chunk in range(start, stop):
        energy = 0.0
        for k in _chunk(to, chunk):
            here = 0.0
            for side in range(6):
                drop = _at(red, k) - _at(black, k + to[8 + side])
                other_drop = _at(other_red, k) - _at(other_black, k + to[8 + side])
                weight = in_units(_at(weights, k + to[2 + side]), scales, side >> 1)
                here += weight * drop * other_drop
            energy += (kind[np.uint64(k)] != 0) * here
        sums[chunk] = energy


@kernel
def combine(
    target: np.ndarray, keep: float, source: np.ndarray, add: float, start: int, stop: int
) -> None:
    """target = keep * target + add * source."""
    for k in range(start, stop):
        target[np.uint64(k)] = keep * _at(target, k) + add * _at(source, k)


@kernel
def restrict(
    first: np.ndarray, nodes: np.ndarray, red: np.ndarray, load: np.ndarray, start: int, stop: int
) -> None:
    for group in range(start, stop):
        total = 0.0
        for member in range(first[group], first[group + 1]):
            total += red[nodes[np.uint64(member)]]
        load[group] = total


@kernel
def prolong(
    first: np.ndarray, nodes: np.ndarray, red: np.ndarray, coarse: np.ndarray, start: int, stop: int
) -> None:
    for group in range(start, stop):
        for member in range(first[group], first[group + 1]):
            red[nodes[np.uint64(member)]] = coarse[group]


@compiled(error_model="numpy", _nrt=False)
def connect(
    phase: np.ndarray,
    k: np.ndarray,
    steps: tuple[int, int, int],
    smooth: bool,
    voxels: tuple[np.ndarray, ...],
    widths: tuple[np.ndarray, ...],
    kinds: tuple[np.ndarray, ...],
    offsets: tuple[np.ndarray, ...],
    weights: np.ndarray,
    scales: Scales,
    kind: np.ndarray,
    block: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill in the planes from `start` to `stop`. `steps` lead to the next voxel of `phase`.

    The tuples describe the layers along each axis: their term of the voxel's index in `phase`;
    their width; their kind, with a spare 0 at the end; and their term of the block's number.
    """
    (dx, dy, dz), (sx, sy, sz) = widths, steps
    ny, nz = len(voxels[1]), len(voxels[2])

    def join(
        node: int, axis: int, at: int, turned: Any, area: float, near: float, far: float
    ) -> None:
        units = area * conductance(phase, k, at, turned, near, far, smooth)
        units = units / in_units(1.0, scales, axis) + 0.5 * (scales is not None)
        weights[axis, np.uint64(node & 1), np.uint64(node >> 1)] = units

    block[start * ny * nz : stop * ny * nz] = -1
    for x in range(start, stop):
        for y in range(ny):
            a, b, row = kinds[0][x], kinds[1][y], voxels[0][x] + voxels[1][y]
            for z in range(nz if a * b else 0):
                c, at, node = kinds[2][z], row + voxels[2][z], (x * ny + y) * nz + z
                if not c or not k[phase[np.uint64(at)]]:
                    continue
                if a * b * c <= FIXED:  # at most one may be a ghost's
                    kind[node & 1, node >> 1] = a * b * c
                if a * b * c == FREE:
                    block[node] = offsets[0][x] + offsets[1][y] + offsets[2][z]
                if b * c == FREE and kinds[0][x + 1]:
                    join(node, 0, at, (sx, sy, sz), dy[y] * dz[z], dx[x], dx[x + 1])
                if a * c == FREE and kinds[1][y + 1]:
                    join(node, 1, at, (sy, sz, sx), dx[x] * dz[z], dy[y], dy[y + 1])
                if a * b == FREE and kinds[2][z + 1]:
                    join(node, 2, at, (sz, sx, sy), dx[x] * dy[y], dz[z], dz[z + 1])


@kernel
def ramp(black: np.ndarray, positions: np.ndarray, stride: int, size: int, start: int = 0) -> None:
    """Set the places from `start`, of `size` nodes, to their layer's position along that stride."""
    layer, left = (2 * start + 1) // stride % len(positions), stride - (2 * start + 1) % stride
    for k in range(start, size // 2):
        while left <= 0:
            layer, left = (layer + 1 if layer + 1 < len(positions) else 0), left + stride
        black[k] = positions[layer]
        left -= 2


@kernel
def sample(
    weights: np.ndarray,
    scales: Scales,
    kind: np.ndarray,
    red: np.ndarray,
    black: np.ndarray,
    strides: tuple[int, ...],
    corner: int,
    out: np.ndarray,
) -> None:
    """Fill `out` as `Network._sample` says, for planes from node `corner`."""
    for x in range(out.shape[0]):
        for y in range(out.shape[2]):
            for z in range(out.shape[3]):
                node = corner + x * strides[0] + y * strides[1] + z
                colour, place = np.uint64(node & 1), np.uint64(node >> 1)
                own = _at(black, node >> 1) if colour else _at(red, node >> 1)
                out[x, 0, y, z] = own if kind[colour, place] == FREE else np.nan
                for axis in range(3):
                    up, down = (node + strides[axis]) >> 1, (node - strides[axis]) >> 1
                    above = _at(red, up) if colour else _at(black, up)
                    below = _at(red, down) if colour else _at(black, down)
                    flow = weights[axis, colour, place] * (above - own)
                    flow += weights[axis, np.uint64(1) - colour, np.uint64(down)] * (own - below)
                    out[x, 1 + axis, y, z] = in_units(flow, scales, axis) / 2
