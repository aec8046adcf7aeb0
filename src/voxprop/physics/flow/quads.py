"""A cell's four single-precision values in one vector register, for numba kernels.

numba vectorises loops, but not the four lanes of a gather. A quad is a plain tuple in a kernel, and
these operations tell LLVM that it is a vector. Loads and stores are not bounds-checked.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

Single: TypeAlias = Any  # a float32
Quad: TypeAlias = tuple[Single, ...]

_QUAD = types.UniTuple(types.float32, 4)
_IR = ir.VectorType(ir.FloatType(), 4)
_LANES = [ir.IntType(32)(lane) for lane in range(4)]


def _packed(builder: Any, quad: Any) -> Any:
    vector = _IR(ir.Undefined)
    for number, lane in enumerate(_LANES):
        vector = builder.insert_element(vector, builder.extract_value(quad, number), lane)
    return vector


def _unpacked(context: Any, builder: Any, vector: Any) -> Any:
    lanes = [builder.extract_element(vector, lane) for lane in _LANES]
    return context.make_tuple(builder, _QUAD, lanes)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, _IR.as_pointer()), [args[1]], source_etype=_IR)


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.layout) == (types.float32, "C")


@intrinsic
def _load(_: Any, array: Any, cell: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return _unpacked(context, builder, builder.load(address, align=4, typ=_IR))

    return (_QUAD(array, types.intp), build) if _is_flat(array) else None


@intrinsic
def _store(_: Any, array: Any, cell: Any, quad: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(_packed(builder, args[2]), address, align=4)

    return (types.void(array, types.intp, _QUAD), build) if _is_flat(array) else None


def _lane_by_lane(instruction: str) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            a, b = (_packed(builder, quad) for quad in args)
            result = getattr(builder, instruction)(a, b, flags=("contract",))
            return _unpacked(context, builder, result)

        return _QUAD(_QUAD, _QUAD), build

    return apply


# load(flat array, cell); store(flat array, cell, quad)
load: Callable[..., Quad] = _load
store: Callable[..., None] = _store
add, sub, mul, div = map(_lane_by_lane, ("fadd", "fsub", "fmul", "fdiv"))
