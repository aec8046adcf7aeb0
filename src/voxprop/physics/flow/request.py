"""A request for a flow solve: whether it fits in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from voxprop.errors import InputError
from voxprop.physics.devices import CPU, require_room

BYTES_A_VOXEL = 10  # to find the connected pores and their throat, whatever the porosity
FIELD_BYTES = 16
MAX_VOXELS = 2 * 10**9  # voxels are numbered in 32 bits
MAX_CELLS = 350 * 10**6  # and so are the six links of each pore voxel


@dataclass(frozen=True)
class Request:
    """So many load `cases` on one grid of `cells` pore voxels, with so many kept `fields`."""

    shape: Sequence[int]
    cells: int
    cases: int
    fields: int
    device: str = CPU

    def check_memory(self) -> None:
        """Refuse a solve that would not fit, even if its pores are smooth."""
        if math.prod(self.shape) > MAX_VOXELS or self.cells > MAX_CELLS:
            raise InputError(
                f"the flow solver takes at most {MAX_VOXELS:,} voxels, {MAX_CELLS:,} of them "
                "pore; solve a part of the volume, with `crop`"
            )
        if self.device == CPU:
            return require_room(CPU, self.shape, self.bytes_needed(self.cells // 8), 0)
        voxels = math.prod(n + (n > 1) for n in self.shape)
        on_host = (BYTES_A_VOXEL + FIELD_BYTES * self.fields) * voxels
        # The grid; CuPy's pinned copy of it, in blocks of powers of two; and a solution.
        on_host += (32 + 64 + 32 * bool(self.fields)) * self.cells
        on_card = BYTES_A_VOXEL * voxels + (500 + 32 * self.cases) * self.cells
        require_room(self.device, self.shape, on_host, on_card)

    def check_levels(self, groups: int) -> None:
        """Check again, now that the grid is held and has shown how well it coarsens."""
        require_room(CPU, self.shape, self.bytes_needed(groups) - 70 * self.cells, 0)

    def bytes_needed(self, groups: int) -> int:
        """The peak, with so many nodes on the first coarse level.

        The factors bound what was measured on rock, open cells, 2D images, flat voxels and noise.
        """
        voxels = math.prod(n + (n > 1) for n in self.shape)
        on_a_cell = 116 + 32 * self.cases + 8 * bool(self.fields)
        kept = min(64 * self.cells, 2**27)  # freed arrays; the allocator returns only large ones
        solving = 2 * voxels + on_a_cell * self.cells + 300 * groups + kept
        return max(BYTES_A_VOXEL * voxels, solving) + FIELD_BYTES * self.fields * voxels
