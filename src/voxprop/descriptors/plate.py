"""Cheap features of a porous plate that bear on its conductivity along y.

They are those of the stiffness model, one tensor order down: moments of the power spectrum with
the Willis estimate that they give, a solve on a coarse grid, and a few counts.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import _common
from voxprop.descriptors.features import Features
from voxprop.errors import InputError
from voxprop.physics.conduction.chessboard import Chessboard
from voxprop.physics.conduction.network import solve_load_case
from voxprop.physics.elasticity.estimates.spectrum import direction_moments
from voxprop.runtime.threads import ThreadPool
from voxprop.volume.core import Volume

LEVELS = 64  # of a coarse cell's solid fraction


def compute(
    volume: Volume | ArrayLike, *, materials: Mapping[str, dict], cells: int = 64
) -> Features:
    """For one conductor, label 1 of `materials`, around insulating pores.

    The part `estimate` is in the unit of k, under uniform-gradient Dirichlet conditions. `cells`
    is the coarse grid's edge.
    """
    if [label for label, material in materials.items() if material["k"]] != ["1"]:
        raise InputError("the plate descriptor needs one conductor; give label 1 alone a k above 0")
    solid = solid_plate(volume)
    _common.check_count("cells", cells, 8, _common.MAX_POINTS)
    if len(solid) < cells:
        raise InputError(
            f"the image has {len(solid)} pixels an edge, fewer than the model's coarse grid of "
            f"{cells}; use the solver"
        )
    share, porosity = block_means(solid, cells), 1 - np.count_nonzero(solid) / solid.size
    if not np.ptp(share):
        raise InputError("the plate has no pores that its coarse grid shows; use the solver")
    # By band, the power's mean of n⊗n⊗n⊗n over the directions n of the waves.
    bands = direction_moments(share[..., None].astype(np.float32))
    xx, yy, xy = bands[:, :2, [0, 1, 5]].sum(axis=1).T
    depolarising = np.array([[xx.sum(), xy.sum()], [xy.sum(), yy.sum()]])
    willis = 1 - porosity * np.linalg.inv(np.eye(2) - (1 - porosity) * depolarising)[1, 1]
    estimates = {
        "maxwell": (1 - porosity) / (1 + porosity),
        "willis": willis,
        "coarse": along_y(np.rint(LEVELS * share).astype(np.uint8), LEVELS, 1e-2),
    }
    kinds = {"power": xx + yy, "twofold": yy - xx, "fourfold": xx + yy - 8 * bands[:, 5, 5]}
    parts = {
        "estimate": {name: materials["1"]["k"] * value for name, value in estimates.items()},
        "spectrum": {f"{k}{band}": v for k, row in kinds.items() for band, v in enumerate(row)},
        "geometry": {"porosity": porosity, **_counts(solid)},
    }
    values = np.array([value for own in parts.values() for value in own.values()], float)
    return Features.undirected({f"{p}/{name}": p for p in parts for name in parts[p]}, values)


def solid_plate(volume: Volume | ArrayLike) -> np.ndarray:
    """bool [x, y]: every non-zero label of a square 2D image."""
    solid = _common.solid_of(volume)
    if solid.shape[2] != 1 or solid.shape[0] != solid.shape[1]:
        shape = " x ".join(map(str, solid.shape))
        raise InputError(f"the image is {shape} voxels; a plate is square and one voxel thick")
    return solid[..., 0]


def block_means(solid: np.ndarray, cells: int) -> np.ndarray:
    starts = np.arange(cells) * len(solid) // cells
    widths = np.diff(starts, append=len(solid))
    columns = np.add.reduceat(solid, starts, axis=1, dtype=np.int32)
    return np.add.reduceat(columns, starts) / np.outer(widths, widths)


def along_y(levels: np.ndarray, top: int, tol: float) -> float:
    """K22 under the uniform boundary condition, of a 2D image whose conductivity is level / top."""
    table, ends = (np.arange(top + 1) / top).tolist(), ("fixed", "fixed", "closed")
    with ThreadPool(1) as pool:
        network = Chessboard(levels[..., None], table, (1, 1, 1), ends, pool)
        return solve_load_case(network, 1, tol, lambda _: None)[0]


def _counts(solid: np.ndarray) -> dict[str, float]:
    """Lengths are in edges of the plate. `pores` is their Euler number."""
    pore, size = ~solid, len(solid)
    along_x, along_y = pore[1:] & pore[:-1], pore[:, 1:] & pore[:, :-1]
    squares = along_x[:, 1:] & along_x[:, :-1]
    area, x_links, y_links, blocks = map(np.count_nonzero, (pore, along_x, along_y, squares))
    return {
        "pixels": size,
        "pores": area - x_links - y_links + blocks,
        "extent_x": (area - y_links) / size,
        "extent_y": (area - x_links) / size,
        "open_boundary": np.mean([pore[0], pore[-1], pore[:, 0], pore[:, -1]]),
    }
