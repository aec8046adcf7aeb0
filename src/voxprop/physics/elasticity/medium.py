"""A grid of voxels with their law and its parameters, and how a kernel finds those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from voxprop.physics.elasticity.element import geometry_of
from voxprop.physics.elasticity.laws import ISOTROPIC, Law, Values, on_arrays
from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.simd import LANES, SHORT_TABLE, VECTOR, look_up, prefetch

# A `Medium`'s phases, its table by columns, and its fields in the shape (vectors, fields, 16).
Packed = tuple[np.ndarray, np.ndarray, np.ndarray]


class Constitution(NamedTuple):
    """A law, and a row of `table` for each phase. Phase 0 is void, and has zeros.

    `lame`, shape (2, phases), has lambda and mu of an isotropic solid that is at least as stiff as
    each phase, scaled to about 1. The preconditioners see only those, and the `excess`: the part
    of each lambda that does not act on the hourglass modes.
    """

    law: Law
    table: np.ndarray
    lame: np.ndarray
    excess: np.ndarray | float = 0.0

    @staticmethod
    def isotropic(lame: np.ndarray) -> "Constitution":
        return Constitution(ISOTROPIC, np.insert(lame, 2, 0, 0).T, np.asarray(lame))


@dataclass(frozen=True, eq=False)
class Medium:
    """One element a voxel, whose hourglass modes have the weight `blend`.

    `phase` has the shape (x, y, z). `fields`, shape (n, x, y, z), replace the first n parameters
    of each voxel's row of the table.
    """

    phase: np.ndarray
    materials: Constitution
    voxel_size: Sequence[float]
    blend: float
    fields: np.ndarray | None = None

    @staticmethod
    def graded(
        fields: np.ndarray,
        bound: Sequence[float],
        voxel_size: Sequence[float],
        blend: float,
        law: Law = ISOTROPIC,
    ) -> "Medium":
        """Each voxel has its own parameters, and is no stiffer than Lamé's constants `bound`."""
        materials = Constitution(law, np.zeros((2, law.size)), np.outer(bound, [0, 1]))
        return Medium(np.ones(fields.shape[1:], np.uint8), materials, voxel_size, blend, fields)

    @property
    def edges(self) -> np.ndarray:
        """The voxel's, in units of the shortest, which is the unit of displacements."""
        return np.array(self.voxel_size, float) / min(self.voxel_size)

    @property
    def geometry(self) -> np.ndarray:
        return geometry_of(self.voxel_size, self.blend)

    @property
    def reference(self) -> tuple[float, float]:
        """Lamé's constants of a homogeneous medium that is at least as stiff as any phase."""
        return _bounding(*self.materials.lame)

    @property
    def homogeneous(self) -> np.ndarray:
        """For `green`: the `reference` without its excess, the blend, and that excess."""
        lam, mu = self.materials.lame
        rest = _bounding(lam - self.materials.excess, mu)
        return np.array([*rest, self.blend, self.reference[0] - rest[0]], np.float32)

    def stress(self, strain: Values, where: Any) -> Values:
        """The law on arrays: the stress in the voxels `where`, under their `strain`."""
        table = self.materials.table.T.astype(np.float32)
        given = () if self.fields is None else tuple(field[where] for field in self.fields)
        parameters = *given, *(column[self.phase[where]] for column in table[len(given) :])
        return tuple(on_arrays(self.materials.law.stress)(strain, parameters))

    def packed(self, arrange: Callable[[np.ndarray, np.dtype], np.ndarray]) -> Packed:
        """For `parameters_at`. `arrange` lists a value of each voxel as a traversal visits them."""
        rows, size = self.materials.table.shape
        table = np.zeros((size, max(rows, SHORT_TABLE)), np.float32)
        table[:, :rows] = self.materials.table.T
        phase = arrange(self.phase, np.min_scalar_type(rows - 1)).ravel()
        given = () if self.fields is None else self.fields
        fields = aligned_zeros((len(phase) // LANES, len(given), LANES))
        for number, field in enumerate(given):
            fields[:, number] = arrange(field, fields.dtype).reshape(-1, LANES)
        return phase, table, fields


def _bounding(lam: np.ndarray, mu: np.ndarray) -> tuple[float, float]:
    return float((lam + 2 / 3 * mu).max() - 2 / 3 * mu.max()), float(mu.max())


@intrinsic
def _parameters_at(_: Any, law: Any, packed: Any, at: Any) -> Any:
    result = types.UniTuple(VECTOR, law.pymod.size)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        phase, table, fields = (
            context.make_array(kind)(context, builder, builder.extract_value(args[1], number))
            for number, kind in enumerate(packed)
        )
        rows, count = (builder.extract_value(array.shape, 1) for array in (table, fields))
        first = builder.gep(fields.data, [builder.mul(args[2], count)])
        vectors, state = builder.bitcast(first, VECTOR.ir.as_pointer()), law.pymod.state
        values = [
            builder.load(builder.gep(vectors, [count.type(k)]), align=4) for k in range(state)
        ]
        for k in range(state, 2 * state):  # the next voxels', which then arrive during the work
            prefetch(builder, builder.gep(vectors, [count.type(k)]))
        for k in map(count.type, range(state, result.count)):
            value = cgutils.alloca_once(builder, VECTOR.ir)
            with builder.if_else(builder.icmp_signed("<", k, count)) as (in_field, in_table):
                with in_field:
                    builder.store(builder.load(builder.gep(vectors, [k]), align=4), value)
                with in_table:
                    column = builder.gep(table.data, [builder.mul(k, rows)])
                    labels = builder.gep(phase.data, [args[2]])
                    builder.store(look_up(builder, column, rows, labels), value)
            values.append(builder.load(value))
        return context.make_tuple(builder, result, values)

    return result(law, packed, types.intp), build


# parameters_at(law, packed, first) has the law's parameters in the 16 voxels from `first` on.
parameters_at: Callable[..., Values] = _parameters_at
