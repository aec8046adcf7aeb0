"""Connected pieces of a phase, and the directions along which each one percolates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import linalg, ndimage

from voxprop.runtime.threads import SERIAL, ThreadPool

if TYPE_CHECKING:
    from voxprop.morphology.runs import Runs

Cell = tuple[int, int, int]
SMALL = 2**22  # voxels, which SciPy labels in less time than numba takes to load its first kernel


class _Image:
    """What `Pieces` asks of `Runs`, from SciPy's labels: for commands that run no kernel."""

    pool = SERIAL

    def __init__(self, mask: np.ndarray, corners: bool) -> None:
        neighbours = ndimage.generate_binary_structure(3, 3 if corners else 1)
        self.labels, self.count = ndimage.label(mask, neighbours)

    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels.ravel())[1:]

    def meeting(self, mask: np.ndarray) -> np.ndarray:
        return np.bincount(self.labels[mask], minlength=self.count + 1)[1:] > 0

    def paint(self, values: np.ndarray) -> np.ndarray:
        return np.insert(values, 0, 0)[self.labels]

    def face(self, values: np.ndarray, axis: int, last: bool) -> np.ndarray:
        return np.insert(values, 0, 0)[np.moveaxis(self.labels, axis, 0)[-1 if last else 0]]


@dataclass(frozen=True, eq=False)
class Pieces:
    """The connected pieces of a mask, numbered from 1 to `count` by their first voxels.

    `spans` maps each piece that percolates to an orthonormal basis, shape (rank, 3), of the
    directions along which it does. Arrays by piece have `count + 1` entries; entry 0 is unused.
    """

    count: int
    spans: dict[int, np.ndarray]
    _parts: "Runs | _Image"  # the pieces before they are joined across a periodic cell's faces
    _numbers: np.ndarray  # each part's piece

    @property
    def pool(self) -> ThreadPool:
        return self._parts.pool

    @property
    def labels(self) -> np.ndarray:
        """A new image of the pieces' numbers, with 0 outside the mask."""
        return self._parts.paint(self._numbers)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """An image with each piece's value in its voxels, and 0 in the others."""
        return self._parts.paint(values[self._numbers])

    def mask(self, chosen: Sequence[int] | np.ndarray) -> np.ndarray:
        """The voxels of the pieces with these numbers."""
        keep = np.zeros(self.count + 1, np.uint8)
        keep[chosen] = 1
        return self.paint(keep).view(bool)

    def percolating(self) -> np.ndarray:
        """The mask without its islands."""
        return self.mask(list(self.spans))

    def along(self, axes: Iterable[int], edges: Sequence[float] = (1, 1, 1)) -> "Pieces":
        """These pieces, with their `spans` cut to `axes` and stretched by the voxel's `edges`."""
        scale = np.isin(range(3), list(axes)) * np.divide(edges, max(edges))
        spans = {piece: np.where(abs(s) > 1e-9, s * scale, 0) for piece, s in self.spans.items()}
        return replace(self, spans={piece: span for piece, span in spans.items() if span.any()})

    def directions(self) -> np.ndarray:
        """An orthonormal basis, shape (3, rank), of all the `spans` together."""
        directions = np.vstack([np.zeros(3), *self.spans.values()]).T
        return linalg.orth(directions, 1e-9) * directions.any(axis=1, keepdims=True)

    def sizes(self) -> np.ndarray:
        """By piece, the number of voxels."""
        return np.bincount(self._numbers, self._parts.sizes(), self.count + 1).astype(np.int64)

    def face(self, axis: int, last: bool) -> np.ndarray:
        """The first or the `last` slice of `labels` across an axis."""
        return self._parts.face(self._numbers, axis, last)

    def meeting(self, mask: np.ndarray) -> np.ndarray:
        """The numbers of the pieces that have a voxel in another mask."""
        return self._numbers[self._parts.meeting(mask)]


def pieces(
    mask: np.ndarray, periodic: bool = True, corners: bool = False, pool: ThreadPool | None = None
) -> Pieces:
    """Find the pieces of a 3D mask. Voxels join by faces or, with `corners`, by any shared point.

    In a periodic cell a piece percolates along the vectors by which it winds around the cell;
    touching two opposite faces is not enough. Otherwise it percolates along each axis whose two
    faces it touches. Directions are in voxel coordinates. The result's methods run on `pool` too.
    """
    if pool is None and mask.size <= SMALL:
        parts: Any = _Image(mask, corners)
    else:
        from voxprop.morphology.runs import Runs

        parts = Runs.of(mask, corners, pool or SERIAL)
    return pieces_from(parts, mask.shape, periodic, corners)


def pieces_from(parts: Any, shape: tuple[int, ...], periodic: bool, corners: bool) -> Pieces:
    """`pieces`, from the `parts` that are connected within the volume, wherever they are held."""
    found = Pieces(parts.count, {}, parts, np.arange(1, parts.count + 1, dtype=np.int32))
    if periodic:
        return _wrapped(found, _seam_links(found, shape, corners), shape)
    touches = np.zeros((3, 2, found.count + 1), bool)
    for axis, last in product(range(3), range(2)):
        touches[axis, last][found.face(axis, bool(last)) if shape[axis] > 1 else ...] = True
    joins = touches[:, 0] & touches[:, 1]
    through = np.nonzero(joins)[1].tolist()
    return replace(found, spans={piece: np.eye(3)[joins[:, piece]] for piece in through if piece})


def spanning(
    mask: np.ndarray,
    axis: int | Iterable[int] = (0, 1, 2),
    corners: bool = False,
    pool: ThreadPool | None = None,
    periodic: bool = False,
) -> np.ndarray:
    """The mask of the `pieces` that percolate along an axis, or along any of several."""
    axes = axis if isinstance(axis, Iterable) else [axis]
    return pieces(mask, periodic, corners, pool).along(axes).percolating()


def is_one_network(mask: np.ndarray) -> bool:
    """Whether a periodic mask is one face-connected piece that percolates in three directions."""
    found = pieces(mask)
    return found.count == 1 and len(found.spans.get(1, ())) == 3


def _seam_links(found: Pieces, shape: tuple[int, ...], corners: bool) -> set[tuple[int, int, Cell]]:
    """Each (a, b, cell) such that piece a touches the copy of piece b in a neighbouring cell."""
    links: set[tuple[int, int, Cell]] = set()
    sideways = (-1, 0, 1) if corners else (0,)
    base = np.int64(found.count) + 1
    for axis in range(3):
        if shape[axis] == 1:  # each piece meets its own copy, and the other seams have the rest
            step = int(axis == 0), int(axis == 1), int(axis == 2)
            links |= {(piece, piece, step) for piece in range(1, int(base))}
            continue
        opposite, last = found.face(axis, False), found.face(axis, True)
        rows, columns = np.ogrid[: last.shape[0], : last.shape[1]]
        for down, across in product(sideways, repeat=2):
            cell_row, row = np.divmod(rows + down, last.shape[0])
            cell_column, column = np.divmod(columns + across, last.shape[1])
            first = opposite[row, column]
            codes = (last * base + first) * 9 + (cell_row + 1) * 3 + cell_column + 1
            for code in np.unique(codes[(last > 0) & (first > 0)]).tolist():
                cell = [code % 9 // 3 - 1, code % 3 - 1]
                cell.insert(axis, 1)
                a, b = divmod(code // 9, int(base))
                links.add((a, b, (cell[0], cell[1], cell[2])))
    return links


def _wrapped(found: Pieces, links: set[tuple[int, int, Cell]], shape: tuple[int, ...]) -> Pieces:
    """Join pieces across the seams. A walk that comes back to a piece in another cell winds."""
    touching: dict[int, list[tuple[int, Cell]]] = {}
    for a, b, (x, y, z) in sorted(links):
        touching.setdefault(a, []).append((b, (x, y, z)))
        touching.setdefault(b, []).append((a, (-x, -y, -z)))

    root = np.arange(found.count + 1)
    cell_of: dict[int, Cell] = {}
    windings: dict[int, set[Cell]] = {}
    for start in sorted(touching):
        if start in cell_of:
            continue
        cell_of[start], pending = (0, 0, 0), [start]
        while pending:
            a = pending.pop()
            root[a] = start
            for b, step in touching[a]:
                x, y, z = (here + move for here, move in zip(cell_of[a], step, strict=True))
                if b not in cell_of:
                    cell_of[b] = (x, y, z)
                    pending.append(b)
                elif (seen := cell_of[b]) != (x, y, z):
                    windings.setdefault(start, set()).add((x - seen[0], y - seen[1], z - seen[2]))

    roots, renumbered = np.unique(root, return_inverse=True)
    spans = {
        int(renumbered[start]): _basis(np.array(sorted(loops)), shape)
        for start, loops in windings.items()
    }
    return Pieces(len(roots) - 1, spans, found._parts, renumbered[1:].astype(np.int32))


def _basis(loops: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    directions = np.linalg.svd(loops * np.array(shape, float), full_matrices=False)[2]
    return directions[: np.linalg.matrix_rank(loops)]
