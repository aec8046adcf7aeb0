"""A `Medium` on the card, and kernels that are compiled for its law."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from voxprop.physics.elasticity.laws import Values
from voxprop.physics.elasticity.medium import Medium
from voxprop.physics.gpu.device import Array, Kernel, f32, xp
from voxprop.runtime.jit import inlined

# In a kernel from `Elements.kernel`: the law, and `PARAMETERS(phase, table, fields, element)`.
LAW: Any = None
PARAMETERS: Any = None


class Elements:
    """`arrays` are the first arguments of its kernels: phases, table, fields and geometry.

    The medium's arrays may be on the host or on the card. `arrange` lists a value of each voxel,
    in a new array of a given type, as a traversal visits them.
    """

    def __init__(self, medium: Medium, arrange: Callable[[Array, Any], Array]) -> None:
        self._law, table = medium.materials.law, medium.materials.table
        self.phases = arrange(xp.asarray(medium.phase), np.min_scalar_type(len(table) - 1))
        given = () if medium.fields is None else medium.fields
        self._given = len(given)
        fields = xp.zeros((len(given), len(self.phases)) if len(given) else (1, 1), f32)
        for number in range(len(given)):
            fields[number] = arrange(xp.asarray(given[number]), f32)
            fields[number] *= self.phases > 0
        table = xp.asarray(np.ascontiguousarray(table, f32))
        self.arrays = self.phases, table, fields, xp.asarray(medium.geometry)

    def kernel(self, kernel: Kernel) -> Kernel:
        name, parameters = self._law.numba_type.name, _reader(self._given, self._law.size)
        return kernel.given(f"{name}_{self._given}", LAW=self._law, PARAMETERS=parameters)


@cache
def _reader(given: int, size: int) -> Any:
    """A function that gives `size` parameters as a tuple, of which the first `given` are fields."""
    if not size:
        return inlined(lambda phase, table, fields, at: ())
    before, k = _reader(min(given, size - 1), size - 1), size - 1

    def from_field(phase: Array, table: Array, fields: Array, at: int) -> Values:
        return (*before(phase, table, fields, at), fields[k, at])

    def from_table(phase: Array, table: Array, fields: Array, at: int) -> Values:
        return (*before(phase, table, fields, at), table[phase[at], k])

    return inlined(from_field if k < given else from_table)
