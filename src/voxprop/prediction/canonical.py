"""One orientation for a volume and all its turns and mirror images."""

import numpy as np

from voxprop.physics.elasticity.tensors import CUBE, turn_volume


def canonical_turn(labels: np.ndarray) -> np.ndarray:
    """The operation of `CUBE` that takes each of the 48 turns of `labels` to the same array.

    That has the least profiles along the axes, and of any that tie in those, the least bytes.
    """
    profiles = [labels.sum(others, np.int64).tolist() for others in ((1, 2), (0, 2), (0, 1))]
    keys = [
        [profiles[abs(row).argmax()][:: int(row.sum())] for row in operation] for operation in CUBE
    ]
    least = min(keys)
    tied = CUBE[[key == least for key in keys]]
    return min(tied, key=lambda operation: turn_volume(labels, operation).tobytes())
