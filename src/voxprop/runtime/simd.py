"""A vector of 16 single-precision numbers for numba kernels.

Stencils with dozens of loads defeat LLVM's loop vectoriser, so kernels spell their vectors out.
LLVM maps the type to whatever the processor has: one AVX-512 register, two of AVX2, four of NEON.
Vectors take `+ - * /`, with each other and with scalars. Loads and stores are not bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

Vec: TypeAlias = Any

_IR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _VecType(types.Type):
    pass


VECTOR = _VecType("float32x16")
register_model(_VecType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _IR))


def whole_vectors(count: int) -> int:
    """`count` rounded up to a multiple of the vector's length."""
    return -(-count // LANES) * LANES


def as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == VECTOR:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_IR(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _IR.as_pointer())


def _is_packed(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def _splat(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return as_vector(context, builder, args[0], value)

    return VECTOR(value), build


@intrinsic
def _load(_: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return (VECTOR(array, types.intp), build) if _is_packed(array) else None


@intrinsic
def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.void(array, types.intp, VECTOR), build) if _is_packed(array) else None


@intrinsic
def _total(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, half = args[0], LANES // 2
        while half:
            turned = _INDICES([(lane + half) % LANES for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, turned))
            half //= 2
        return builder.fpext(builder.extract_element(sums, ir.IntType(32)(0)), ir.DoubleType())

    return types.float64(VECTOR), build


# splat(scalar); load(array, flat offset); store(array, flat offset, vector); total(vector)
splat: Callable[..., Vec] = _splat
load: Callable[..., Vec] = _load
store: Callable[..., None] = _store
total: Callable[..., float] = _total


def _define(operators: tuple[Any, ...], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            a = as_vector(context, builder, args[0], left)
            b = as_vector(context, builder, args[1], right)
            return getattr(builder, instruction)(a, b, flags=("contract",))

        return VECTOR(left, right), build

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda left, right: apply(left, right)) if VECTOR in (left, right) else None

    for each in operators:
        overload(each)(choose)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")
