"""The loops of an alpha complex on points in a plate's solid, which stand for a mesh's nodes."""

import numpy as np
from numpy.typing import ArrayLike

from voxprop.descriptors import _common
from voxprop.descriptors.features import Features
from voxprop.descriptors.plate import solid_plate
from voxprop.topology.reference import require_gudhi
from voxprop.volume.core import Volume


def compute(volume: Volume | ArrayLike, *, cells: int = 64) -> Features:
    """The diagram in dimension 1, shape (bars, 2): radii of birth and death, in plate edges.

    A pore's loop closes at half the spacing of the nodes around it, and dies at its inner radius.
    Bars shorter than half a cell are the mesh's own, and are left out.
    """
    solid = solid_plate(volume)
    _common.check_count("cells", cells, 4, len(solid))
    gudhi = require_gudhi("the alpha descriptor")
    tree = gudhi.AlphaComplex(points=nodes(solid, cells), precision="fast").create_simplex_tree()
    tree.compute_persistence(homology_coeff_field=2)
    bars = np.sqrt(tree.persistence_intervals_in_dimension(1)).reshape(-1, 2)
    bars = bars[bars[:, 1] - bars[:, 0] > 0.5 / cells]
    return Features.undirected({"birth": "loops", "death": "loops"}, bars[np.lexsort(bars.T)])


def nodes(solid: np.ndarray, cells: int) -> np.ndarray:
    """A point in each cell that has solid: on a pore's edge if it can be, and near the centre."""
    size, around = len(solid), np.pad(solid, 1, constant_values=True)
    inner = around[2:, 1:-1] & around[:-2, 1:-1] & around[1:-1, 2:] & around[1:-1, :-2]
    step = size // cells
    count = -(-size // step)
    rank = np.pad(solid * (2 - inner.view(np.uint8)), (0, count * step - size))
    rank = rank.reshape(count, step, count, step).swapaxes(1, 2).reshape(count, count, -1)
    within = np.indices((step, step)).reshape(2, -1).T
    order = np.argsort(np.linalg.norm(within - (step - 1) / 2, axis=1), kind="stable")
    chosen = within[order][rank[..., order].argmax(axis=2)]
    points = np.moveaxis(np.indices((count, count)), 0, 2) * step + chosen
    return (points[rank.any(axis=2)] + 0.5) / size
