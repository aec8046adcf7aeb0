"""Features as one matrix, of which some columns are from the user's table."""

from collections.abc import Mapping

import numpy as np

from voxprop.prediction.table import FEATURES
from voxprop.training.model import Samples, Table, side_by_side, standardisation

_ROUNDING = 1e-12


def from_table(features: Mapping[str, Table]) -> np.ndarray:
    """A mask of the columns of `side_by_side(features)`."""
    return np.array([name == FEATURES for name, table in features.items() for _ in table.names])


def joined(train: Samples, validation: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The features and the targets of both parts, for a model that is not stopped early."""
    matrix = np.vstack([side_by_side(part.features) for part in (train, validation)])
    return matrix, np.vstack([part.targets.values for part in (train, validation)], dtype=float)


def centre_and_scale(matrix: np.ndarray, exact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`standardisation`. A descriptor may vary by rounding alone, but the `exact` columns do not.

    They are the table's, whose unit may make every value tiny, as that of a permeability does.
    """
    centre, scale = standardisation(matrix)
    return centre, np.where(exact | (np.ptp(matrix, axis=0) > _ROUNDING), scale, np.inf)
