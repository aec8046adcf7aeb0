"""A node's three components as one short vector, for kernels that follow lists of nodes.

A nodal array is single precision, shape (nodes, 4); the fourth column is padding. A *quad* is one
row of it in a register. `gather` and `subtract_at` go between 16 rows and the three wide vectors of
`runtime.simd`, by shuffles, which is quicker than a processor's own gathers and scatters.
Nothing is bounds-checked.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from voxprop.runtime.fourier import aligned_zeros
from voxprop.runtime.simd import LANES, VECTOR, Vec, as_vector

Quad: TypeAlias = Any

_IR = ir.VectorType(ir.FloatType(), 4)


class _QuadType(types.Type):
    pass


_QUAD = _QuadType("float32x4")
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR))


def nodal_zeros(nodes: int) -> np.ndarray:
    """A nodal array, with spare rows up to a whole number of wide vectors."""
    return aligned_zeros((-(-4 * nodes // LANES) * LANES // 4, 4))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _place(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    assert kind.dtype == types.float32 and kind.layout == "C"
    return builder.bitcast(_pointer(context, builder, kind, array, offset), _IR.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _as_quad(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _QUAD:
        return value
    wide = as_vector(context, builder, value, kind)
    return _shuffle(builder, wide, wide, [0] * 4)


@intrinsic
def _repeat(_: Any, value: Any) -> Any:
    return _QUAD(value), lambda context, builder, _, args: _as_quad(
        context, builder, args[0], value
    )


@intrinsic
def _read(_: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_place(context, builder, array, *args), align=4)

    return _QUAD(array, types.intp), build


@intrinsic
def _write(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _place(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, _QUAD), build


@intrinsic
def _plus(_: Any, base: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c = (
            _as_quad(context, builder, *pair) for pair in zip(args, signature.args, strict=True)
        )
        return builder.fadd(a, builder.fmul(b, c, flags=("contract",)), flags=("contract",))

    return _QUAD(base, left, right), build


@intrinsic
def _components(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [builder.extract_element(args[0], ir.IntType(32)(k)) for k in range(3)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.float32, 3)(_QUAD), build


def _transposed(builder: Any, rows: Sequence[Any]) -> list[Any]:
    """Transpose each of the four 4×4 blocks that four wide vectors form."""

    def mix(left: Any, right: Any, pattern: Sequence[int]) -> Any:
        lanes = [block + k for block in range(0, LANES, 4) for k in pattern]
        return _shuffle(builder, left, right, lanes)

    pairs = [
        [mix(rows[k], rows[k + 1], (j, LANES + j, j + 1, LANES + j + 1)) for k in (0, 2)]
        for j in (0, 2)
    ]
    return [mix(a, b, (j, j + 1, LANES + j, LANES + j + 1)) for a, b in pairs for j in (0, 2)]


def _corner_places(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Where one corner of each of 16 consecutive elements has its row."""
    (field, corners, offset), index = args[:3], ir.IntType(64)
    assert signature.args[1] == types.Array(types.uint32, 2, "C")
    first = _pointer(context, builder, signature.args[1], corners, offset)
    nodes = [builder.load(builder.gep(first, [index(8 * lane)])) for lane in range(LANES)]
    offsets = [builder.mul(builder.zext(node, index), index(4)) for node in nodes]
    return [_place(context, builder, signature.args[0], field, at) for at in offsets]


@intrinsic
def _gather(_: Any, field: Any, corners: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _corner_places(context, builder, signature, args)
        quads = [builder.load(place, align=4) for place in places]
        halves = [
            _shuffle(builder, quads[k], quads[k + 4], list(range(8)))
            for k in (0, 1, 2, 3, 8, 9, 10, 11)
        ]
        rows = [_shuffle(builder, halves[k], halves[k + 4], list(range(LANES))) for k in range(4)]
        return context.make_tuple(builder, signature.return_type, _transposed(builder, rows)[:3])

    return types.UniTuple(VECTOR, 3)(field, corners, types.intp), build


@intrinsic
def _subtract_at(_: Any, field: Any, corners: Any, offset: Any, u: Any, v: Any, w: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = _transposed(builder, [*args[3:], args[3].type(None)])
        for lane, place in enumerate(_corner_places(context, builder, signature, args)):
            row, first = rows[lane % 4], lane - lane % 4
            quad = _shuffle(builder, row, row, list(range(first, first + 4)))
            builder.store(builder.fsub(builder.load(place, align=4), quad), place, align=4)

    return types.void(field, corners, types.intp, VECTOR, VECTOR, VECTOR), build


# repeat(scalar); read(array, flat offset); write(array, flat offset, quad)
repeat: Callable[..., Quad] = _repeat
read: Callable[..., Quad] = _read
write: Callable[..., None] = _write
# plus(a, b, c) is a + b c, of quads and scalars; components(quad) are its first three numbers
plus: Callable[..., Quad] = _plus
components: Callable[..., tuple[float, float, float]] = _components
# gather(field, corners, 8 element + corner); subtract_at(the same, and three wide vectors)
gather: Callable[..., tuple[Vec, Vec, Vec]] = _gather
subtract_at: Callable[..., None] = _subtract_at
