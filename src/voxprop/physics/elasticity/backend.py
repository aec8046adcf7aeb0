"""All that differs between the CPU and a card in an elastic solve, behind one object."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.morphology.connectivity import Pieces, pieces
from voxprop.physics.devices import CPU
from voxprop.physics.elasticity.averages import Average
from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.lean_cell import LeanCell
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.preconditioners import FFT, MULTIGRID, Choice, Costs
from voxprop.physics.elasticity.sparse.cell import SparseCell
from voxprop.runtime.threads import ThreadPool


class Backend(Costs):
    """The CPU's. Images that its methods take or give are on its device: see `put` and `get`."""

    xp: Any = np  # the library of its arrays
    full: Any = Cell
    lean: Any = LeanCell
    sparse: Any = SparseCell
    average: Any = Average

    def __init__(self, pool: ThreadPool) -> None:
        self.pool = pool

    def put(self, values: np.ndarray) -> Any:
        """An array of the host, on the device. On the CPU it is not copied."""
        return values

    def get(self, values: Any) -> np.ndarray:
        return values

    def pieces(self, mask: Any, periodic: bool, corners: bool = True) -> Pieces:
        """With `corners` they are joined as the elements are: see `contacts.joined_pieces`."""
        return pieces(mask, periodic, corners, self.pool)

    def cell(
        self,
        medium: Medium,
        cases: Sequence[LoadCase] = UNIT_STRAINS,
        choice: Choice = Choice(FFT),  # noqa: B008
    ) -> Any:
        kind = self.sparse if choice.first == MULTIGRID else self.lean if choice.lean else self.full
        return kind(medium, self.pool, cases)


def backend_on(device: str, pool: ThreadPool) -> Backend:
    """Use it within `devices.running_on(device)`."""
    if device == CPU:
        return Backend(pool)
    from voxprop.physics.gpu.elasticity.backend import CardBackend

    return CardBackend(device)
