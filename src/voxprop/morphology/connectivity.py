"""Connected pieces of a phase, and the directions along which each one percolates."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

Cell = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class Pieces:
    """The connected pieces of a mask.

    `labels` numbers them from 1 to `count`, with 0 outside the mask. `spans` maps each piece that
    percolates to an orthonormal basis, shape (rank, 3), of the directions along which it does.
    """

    labels: np.ndarray
    count: int
    spans: dict[int, np.ndarray]

    def percolating(self) -> np.ndarray:
        """The mask without its islands."""
        keep = np.zeros(self.count + 1, bool)
        keep[list(self.spans)] = True
        return keep[self.labels]


def pieces(mask: np.ndarray, periodic: bool = True, corners: bool = False) -> Pieces:
    """Find the pieces of a 3D mask. Voxels join by faces or, with `corners`, by any shared point.

    In a periodic cell a piece percolates along the vectors by which it winds around the cell;
    touching two opposite faces is not enough. Otherwise it percolates along each axis whose two
    faces it touches. Directions are in voxel coordinates.
    """
    neighbours = ndimage.generate_binary_structure(3, 3 if corners else 1)
    labels, count = ndimage.label(mask, neighbours)
    if periodic:
        return _wrapped(labels, count, _seam_links(labels, corners))
    axes: dict[int, list[int]] = {}
    for axis in range(3):
        faces = np.moveaxis(labels, axis, 0)
        for label in np.intersect1d(faces[0], faces[-1]).tolist():
            axes.setdefault(label, []).append(axis)
    return Pieces(labels, count, {label: np.eye(3)[a] for label, a in axes.items() if label})


def is_one_network(mask: np.ndarray) -> bool:
    """Whether a periodic mask is one face-connected piece that percolates in three directions."""
    found = pieces(mask)
    return found.count == 1 and len(found.spans.get(1, ())) == 3


def _seam_links(labels: np.ndarray, corners: bool) -> set[tuple[int, int, Cell]]:
    """Each (a, b, cell) such that piece a touches the copy of piece b in a neighbouring cell."""
    links: set[tuple[int, int, Cell]] = set()
    sideways = (-1, 0, 1) if corners else (0,)
    base = np.int64(labels.max()) + 1
    for axis in range(3):
        faces = np.moveaxis(labels, axis, 0)
        if len(faces) == 1:  # each piece meets its own copy, and the other seams have the rest
            step = int(axis == 0), int(axis == 1), int(axis == 2)
            links |= {(piece, piece, step) for piece in range(1, int(base))}
            continue
        last, (rows, columns) = faces[-1], np.indices(faces.shape[1:])
        for down, across in product(sideways, repeat=2):
            cell_row, row = np.divmod(rows + down, last.shape[0])
            cell_column, column = np.divmod(columns + across, last.shape[1])
            first = faces[0][row, column]
            codes = (last * base + first) * 9 + (cell_row + 1) * 3 + cell_column + 1
            for code in np.unique(codes[(last > 0) & (first > 0)]).tolist():
                cell = [code % 9 // 3 - 1, code % 3 - 1]
                cell.insert(axis, 1)
                a, b = divmod(code // 9, int(base))
                links.add((a, b, (cell[0], cell[1], cell[2])))
    return links


def _wrapped(labels: np.ndarray, count: int, links: set[tuple[int, int, Cell]]) -> Pieces:
    """Join pieces across the seams. A walk that comes back to a piece in another cell winds."""
    touching: dict[int, list[tuple[int, Cell]]] = {}
    for a, b, (x, y, z) in sorted(links):
        touching.setdefault(a, []).append((b, (x, y, z)))
        touching.setdefault(b, []).append((a, (-x, -y, -z)))

    root = np.arange(count + 1)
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
        int(renumbered[start]): _basis(np.array(sorted(loops)), labels.shape)
        for start, loops in windings.items()
    }
    if len(roots) <= count:
        labels = renumbered.astype(labels.dtype)[labels]
    return Pieces(labels, len(roots) - 1, spans)


def _basis(loops: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    directions = np.linalg.svd(loops * np.array(shape, float), full_matrices=False)[2]
    return directions[: np.linalg.matrix_rank(loops)]
