"""Persistence diagrams of 2D and 3D images, periodic along any axes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from voxprop.errors import InputError
from voxprop.topology import morse, pairing
from voxprop.topology.reference import gudhi_persistence


def persistence(
    values: ArrayLike, periodic: bool | Sequence[bool] = False, *, construction: str = "voxels"
) -> list[np.ndarray]:
    """The sublevel-set persistence of a 2D or 3D array, with coefficients in Z/2.

    Parameters
    ----------
    values
        The filtration, of shape (nx, ny) or (nx, ny, nz). A voxel of value inf never enters.
    periodic
        One flag for each axis, or one for all.
    construction
        With "voxels" the values belong to top cells (the T-construction), so voxels that share a
        corner are connected. With "vertices" (the V-construction) only faces connect, and gudhi
        does the work, which needs the `topology` extra.

    Returns
    -------
    list of numpy.ndarray
        For each dimension below `values.ndim`, sorted (birth, death) pairs of shape (n, 2), in the
        unit of `values`. If every axis is periodic, a last array holds the class of the whole
        torus. An essential class has death inf, and bars of length zero are left out.
    """
    values = _checked(values)
    flags = np.asarray(periodic)
    if flags.shape not in ((), (values.ndim,)) or not np.isin(flags, (0, 1)).all():
        raise InputError(
            f"`periodic` is {periodic!r}; give True or False for each of the {values.ndim} axes"
        )
    wraps = np.broadcast_to(flags, values.ndim).astype(bool).tolist()
    if construction == "voxels":
        diagrams = _diagrams(values, wraps)
    elif construction == "vertices":
        diagrams = gudhi_persistence(values, wraps, vertices=True)
    else:
        raise InputError(f"there is no construction {construction!r}; use voxels or vertices")
    return [_sorted(bars) for bars in diagrams[: values.ndim + all(wraps)]]


def _checked(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "biuf":
        raise InputError(
            f"cannot take the persistence of {array.dtype} values of shape {array.shape}; "
            "give a 2D or 3D array of real numbers"
        )
    if np.prod(np.add(np.atleast_3d(array).shape, 1)) > morse.MAX_VOXELS:
        raise InputError(f"the image has over {morse.MAX_VOXELS:,} voxels with its frame; crop it")
    if np.isnan(array.min()):
        raise InputError("the values contain NaN; replace it, by inf for voxels that never enter")
    return array


def _diagrams(values: np.ndarray, periodic: list[bool]) -> list[np.ndarray]:
    """Bars of dimensions 0 to 3, those of length zero among them.

    On a torus, the complex of voxels as top cells, rising, is dual to that of voxels as vertices,
    falling: a dual pair of a k-cell and a (k + 1)-cell is a bar
    of dimension 2 - k, and an unpaired dual k-cell is a class of dimension 3 - k that never dies.
    Union-find pairs the vertices and the cubes. Only the edges and squares left over are reduced.
    """
    dual = morse.morse_complex(_torus(values, periodic))
    vertices, edges, squares, cubes = dual.values
    vertex_of = pairing.merge(morse.edge_ends(dual), len(vertices))
    # Cubes merge in reverse, so count them from the last.
    cube_of = pairing.merge(len(cubes) - 1 - morse.square_sides(dual)[::-1], len(cubes))[::-1]
    free_edges, free_squares = vertex_of < 0, cube_of < 0
    pool, starts = morse.square_boundaries(dual, free_squares, free_edges)
    del dual
    edge_of = pairing.reduce(pool, starts, len(edges))
    free_edges[edge_of[edge_of >= 0]] = False

    def bars(births: np.ndarray, deaths: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """A partner of -1 is a death at inf."""
        return np.column_stack([births, np.append(deaths, np.inf)[partners]])

    born_as_cubes = np.append(cubes[::-1][cube_of[~free_squares]], cubes[-1])
    born_as_edges = free_edges | (vertex_of >= 0)
    return [
        bars(born_as_cubes, squares, np.append(np.flatnonzero(~free_squares), -1)),
        bars(squares[free_squares], edges, edge_of),
        bars(edges[born_as_edges], vertices, vertex_of[born_as_edges]),
        np.array([[vertices[0], np.inf]]),
    ]


def _torus(values: np.ndarray, periodic: list[bool]) -> np.ndarray:
    """The image on a 3-torus, framed as `morse_complex` wants it.

    An axis that is not periodic gets a wall of inf, which never enters. A periodic axis of one
    voxel is doubled, which changes no topology.
    """
    if values.ndim == 2:
        values, periodic = values[None], [False, *periodic]
    # The order of the axes changes no diagram, and long rows vectorise best.
    if values.shape[2] < 16:
        order = np.argsort(values.shape)
        values, periodic = values.transpose(order), [periodic[axis] for axis in order]
    x, y, z = (max(n, 1 + wraps) for n, wraps in zip(values.shape, periodic, strict=True))
    shape = (x + (not periodic[0]), y + (not periodic[1]), z + (not periodic[2]) + 2)
    framed = np.full(shape, np.inf)
    framed[:x, :y, 1 : z + 1] = values
    framed[..., 0], framed[..., -1] = framed[..., -2], framed[..., 1]
    return framed


def _sorted(bars: np.ndarray) -> np.ndarray:
    bars = bars[bars[:, 0] < bars[:, 1]]
    return bars[np.lexsort((bars[:, 1], bars[:, 0]))]
