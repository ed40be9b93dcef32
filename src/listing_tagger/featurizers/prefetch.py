"""Lets a compiled loop ask for memory before it needs it."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_READ, _KEEP_IN_EVERY_CACHE, _DATA = 0, 3, 1


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Only a hint to the CPU, so an index past the array's end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        number, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        hints = map(number, (_READ, _KEEP_IN_EVERY_CACHE, _DATA))
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind), [address, *hints]
        )

    return types.void(array, types.int64), generate


prefetch: Any = intrinsic(_prefetch)
