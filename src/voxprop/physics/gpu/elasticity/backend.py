"""A card's `elasticity.backend.Backend`."""

import math
from collections.abc import Sequence

from voxprop.physics.elasticity import preconditioners
from voxprop.physics.elasticity.backend import Backend
from voxprop.physics.elasticity.sparse.cell import Sizes
from voxprop.physics.gpu.connectivity import WHOLE
from voxprop.physics.gpu.device import free_memory, xp
from voxprop.physics.gpu.elasticity import grid, sparse
from voxprop.physics.gpu.elasticity.averages import CardAverage
from voxprop.physics.gpu.images import CardImages


class CardBackend(CardImages, Backend):
    xp = xp
    full, lean, sparse, average = grid.GridCell, grid.LeanGridCell, sparse.ListCell, CardAverage

    def __init__(self, device: str) -> None:
        self.device, self.pool = device, WHOLE

    def free_bytes(self) -> float:
        return free_memory()

    def prefers_lean(self, shape: Sequence[int], periodic: bool) -> bool:
        return math.prod(shape) > preconditioners.LARGE

    def fft_bytes(self, shape: Sequence[int], periodic: bool, fields: int, lean: bool) -> float:
        """Beside the cell are a scan's solid and, for fields, a sum of the solutions."""
        return grid.bytes_needed(shape, periodic, lean) + (1 + 24 * bool(fields)) * math.prod(shape)

    def multigrid_bytes(self, sizes: Sizes, cases: int) -> float:
        return sparse.bytes_needed(sizes, cases)

    def cycle(self, sizes: Sizes, voxels: int, periodic: bool) -> float:
        """In a step's time for a periodic voxel. Launches alone take as long as 3 million do."""
        return (7 * sizes.nodes + 2e7) / (voxels * (1 if periodic else 2) + 3e6)
