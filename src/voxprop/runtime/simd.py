"""Short vectors of single-precision numbers for numba kernels.

Stencils with dozens of loads defeat LLVM's loop vectoriser, so kernels spell their vectors out.
A `Vec` has 16 lanes, which LLVM maps to one AVX-512 register, two of AVX2 or four of NEON. A `Quad`
has four: a row of an array of shape (n, 4), such as a node's displacement. Both take `+ - * /`,
with their like and with scalars. Products with a constant zero are dropped when a kernel is
compiled. Nothing is bounds-checked.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
REGISTERS = 32 if "+avx512f" in get_host_cpu_features() else 8  # how many `Vec`s they hold
SHORT_TABLE = 4  # entries, up to which `look_up` needs no loop over the lanes

Vec: TypeAlias = Any
Quad: TypeAlias = Any
Single: TypeAlias = Any  # a float32

_INDEX = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}")
        self.lanes = lanes

    @property
    def ir(self) -> Any:
        return ir.VectorType(ir.FloatType(), self.lanes)


VECTOR, _QUAD = _VectorType(LANES), _VectorType(4)
_FOUR = types.UniTuple(types.float32, 4)
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.ir))


def whole_vectors(count: int) -> int:
    """`count` rounded up to a multiple of the vector's length."""
    return -(-count // LANES) * LANES


def _shuffle(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _repeated(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INDEX(0))
    return _shuffle(builder, first, first, [0] * lanes)


def _converted(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    """A vector, a scalar or a tuple of four, as a vector of the type `target`."""
    if kind == _FOUR:
        vector = target.ir(None)
        for lane in range(4):
            vector = builder.insert_element(
                vector, builder.extract_value(value, lane), _INDEX(lane)
            )
        return vector
    if kind == target:
        return value
    return _repeated(builder, context.cast(builder, value, kind, types.float32), target.lanes)


def _as_tuple(context: Any, builder: Any, quad: Any, count: int = 4) -> Any:
    lanes = [builder.extract_element(quad, _INDEX(lane)) for lane in range(count)]
    return context.make_tuple(builder, types.UniTuple(types.float32, count), lanes)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    assert kind.layout == "C", "a kernel's arrays are contiguous"
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _place(context: Any, builder: Any, kind: Any, array: Any, offset: Any, of: Any) -> Any:
    assert kind.dtype == types.float32, "vectors are single precision"
    return builder.bitcast(_pointer(context, builder, kind, array, offset), of.ir.as_pointer())


def _primitives(vector: _VectorType) -> tuple[Callable[..., Any], ...]:
    @intrinsic
    def repeat(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _converted(context, builder, args[0], value, vector)

        return vector(value), build

    @intrinsic
    def read(_: Any, array: Any, offset: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_place(context, builder, array, args[0], args[1], vector), align=4)

        return vector(array, types.intp), build

    @intrinsic
    def write(_: Any, array: Any, offset: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            place = _place(context, builder, array, args[0], args[1], vector)
            builder.store(args[2], place, align=4)

        return types.void(array, types.intp, vector), build

    return repeat, read, write


# splat(scalar); load(array, flat offset); store(array, flat offset, vector); and those of quads
splat, load, store = _primitives(VECTOR)
repeat, read, write = _primitives(_QUAD)


def _arithmetic(instruction: str, *operators: Any) -> Callable[..., Any]:
    """Overload the operators for vectors. The returned function takes tuples of four too."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = VECTOR if VECTOR in (left, right) else _QUAD

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            a = _converted(context, builder, args[0], left, vector)
            b = _converted(context, builder, args[1], right, vector)
            result = getattr(builder, instruction)(a, b, flags=("contract", "nnan", "nsz"))
            return _as_tuple(context, builder, result) if in_tuples else result

        if in_tuples := not any(isinstance(kind, _VectorType) for kind in (left, right)):
            left = right = _FOUR
        return (_FOUR if in_tuples else vector)(left, right), build

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if isinstance(left, _VectorType) or isinstance(right, _VectorType):
            return lambda left, right: apply(left, right)
        return None

    for each in operators:
        overload(each)(choose)
    return apply


add = _arithmetic("fadd", operator.add, operator.iadd)
sub = _arithmetic("fsub", operator.sub, operator.isub)
mul = _arithmetic("fmul", operator.mul)
div = _arithmetic("fdiv", operator.truediv)


@intrinsic
def _least(_: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        b = _converted(context, builder, args[1], right, VECTOR)
        return builder.select(builder.fcmp_ordered("<", args[0], b), args[0], b)

    return VECTOR(VECTOR, right), build


@intrinsic
def _root(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(VECTOR.ir, [VECTOR.ir]), f"llvm.sqrt.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return VECTOR(VECTOR), build


# min(vector, vector or scalar) and math.sqrt(vector)
overload(min)(lambda a, b: (lambda a, b: _least(a, b)) if a == VECTOR else None)  # type: ignore[call-arg]
overload(math.sqrt)(lambda a: (lambda a: _root(a)) if a == VECTOR else None)  # type: ignore[call-arg]


@intrinsic
def _plus(_: Any, base: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        a, b, c = (_converted(context, builder, value, kind, _QUAD) for value, kind in pairs)
        return builder.fadd(a, builder.fmul(b, c, flags=("contract",)), flags=("contract",))

    return _QUAD(base, left, right), build


@intrinsic
def _components(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_tuple(context, builder, args[0], 3)

    return types.UniTuple(types.float32, 3)(_QUAD), build


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    offset = builder.mul(args[1], args[1].type(4))
    return _place(context, builder, signature.args[0], args[0], offset, _QUAD)


@intrinsic
def _load_row(_: Any, array: Any, row: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        quad = builder.load(_row(context, builder, signature, args), align=4)
        return _as_tuple(context, builder, quad)

    return _FOUR(array, types.intp), build


@intrinsic
def _store_row(_: Any, array: Any, row: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        quad = _converted(context, builder, args[2], _FOUR, _QUAD)
        builder.store(quad, _row(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _FOUR), build


@intrinsic
def _total(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for half in 8, 4, 2, 1:
            turned = [(lane + half) % LANES for lane in range(LANES)]
            sums = builder.fadd(sums, _shuffle(builder, sums, sums, turned))
        return builder.fpext(builder.extract_element(sums, _INDEX(0)), ir.DoubleType())

    return types.float64(VECTOR), build


def look_up(builder: Any, table: Any, entries: Any, labels: Any) -> Any:
    """For intrinsics: the vector of `table[labels[lane]]`, given pointers and the table's length.

    The table has at least `SHORT_TABLE` entries. Gathers are slow, so those are chosen by masks.
    """
    found = cgutils.alloca_once(builder, VECTOR.ir)
    label = labels.type.pointee
    with builder.if_else(builder.icmp_signed("==", entries, entries.type(SHORT_TABLE))) as branches:
        with branches[0]:
            lanes = ir.VectorType(label, LANES)
            given = builder.load(builder.bitcast(labels, lanes.as_pointer()), align=1)
            values = _repeated(builder, builder.load(table), LANES)
            for k in range(1, SHORT_TABLE):
                entry = _repeated(builder, builder.load(builder.gep(table, [_INDEX(k)])), LANES)
                is_k = builder.icmp_unsigned("==", given, lanes([k] * LANES))
                values = builder.select(is_k, entry, values)
            builder.store(values, found)
        with branches[1], cgutils.for_range(builder, _INDEX(LANES)) as loop:
            at = builder.zext(builder.load(builder.gep(labels, [loop.index])), ir.IntType(64))
            entry = builder.load(builder.gep(table, [at]))
            builder.store(builder.insert_element(builder.load(found), entry, loop.index), found)
    return builder.load(found)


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
    return [_place(context, builder, signature.args[0], field, at, _QUAD) for at in offsets]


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


@intrinsic
def _transpose(_: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = _place(context, builder, array, args[0], args[1], VECTOR)
        places = [builder.gep(first, [_INDEX(row)]) for row in range(LANES)]
        rows = [builder.load(place, align=4) for place in places]
        rows = [row for k in range(0, LANES, 4) for row in _transposed(builder, rows[k : k + 4])]
        for size in 4, 8:  # then exchange those blocks, singly and in pairs
            low = [lane + (LANES - size) * (lane // size % 2) for lane in range(LANES)]
            for k in (k for k in range(LANES) if not k & size):
                pair = rows[k], rows[k + size]
                rows[k] = _shuffle(builder, *pair, low)
                rows[k + size] = _shuffle(builder, *pair, [lane + size for lane in low])
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place, align=4)

    return types.void(array, types.intp), build


# total(vector), in double precision; transpose(array, flat offset) of 16 vectors, in place
total: Callable[..., float] = _total
transpose: Callable[..., None] = _transpose
# plus(a, b, c) is a + b c, of quads and scalars; components(quad) are its first three numbers
plus: Callable[..., Quad] = _plus
components: Callable[..., tuple[float, float, float]] = _components
# load_row(array, row) and store_row(array, row, values) take a quad as a tuple of four
load_row: Callable[..., Quad] = _load_row
store_row: Callable[..., None] = _store_row
# gather(nodal array, corners, 8 element + corner) has three vectors, for 16 elements, and
# subtract_at(the same, and three vectors) is its transpose. Both shuffle, which beats a gather.
gather: Callable[..., tuple[Vec, Vec, Vec]] = _gather
subtract_at: Callable[..., None] = _subtract_at


def prefetch(builder: Any, address: Any) -> None:
    """Ask for a cache line that will soon be read. It need not lie in any array."""
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, pointer), number(0), number(3), number(1)])
