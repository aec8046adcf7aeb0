"""Where a solve holds its images: on the host here, and on a card in `gpu.images`."""

from typing import Any

import numpy as np

from voxprop.morphology.connectivity import Pieces, pieces
from voxprop.runtime.threads import ThreadPool


class Images:
    """`pool` works on them voxel by voxel."""

    def __init__(self, pool: ThreadPool) -> None:
        self.pool = pool

    def put(self, values: np.ndarray) -> Any:
        """An array of the host, on the device. On the CPU it is not copied."""
        return values

    def get(self, values: Any) -> np.ndarray:
        return values

    def pieces(self, mask: Any, periodic: bool, corners: bool = False) -> Pieces:
        """With `corners` they are joined as elements are: see `contacts.joined_pieces`."""
        return pieces(mask, periodic, corners, self.pool)
