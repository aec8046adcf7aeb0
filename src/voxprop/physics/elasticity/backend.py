"""All that differs between the CPU and a card in an elastic solve, behind one object."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from voxprop.physics.devices import CPU
from voxprop.physics.elasticity.averages import Average
from voxprop.physics.elasticity.cell import Cell
from voxprop.physics.elasticity.lean_cell import LeanCell
from voxprop.physics.elasticity.load_cases import UNIT_STRAINS, LoadCase
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.elasticity.preconditioners import FFT, MULTIGRID, Choice, Costs
from voxprop.physics.elasticity.sparse.cell import SparseCell
from voxprop.physics.images import Images
from voxprop.runtime.threads import ThreadPool


class Backend(Images, Costs):
    """The CPU's. Images that its methods take or give are on its device: see `put` and `get`."""

    xp: Any = np  # the library of its arrays
    full: Any = Cell
    lean: Any = LeanCell
    sparse: Any = SparseCell
    average: Any = Average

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
