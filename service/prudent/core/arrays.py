"""Parts of an array, for compiled code that may not allocate."""

from typing import Any, cast

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np import arrayobj

from prudent.core.jit import F, Floats

_numba: Any = arrayobj
_make_tuple: Any = cgutils.pack_array


def inline(function: F) -> F:
    """Write a function into each of its compiled callers.

    Unlike a `step` it can return part of an array. It also compiles faster near the top of a deep chain
    of calls, as Numba optimises every `step` again with all that it calls.
    """
    return cast(F, numba.njit(inline="always", error_model="numpy")(getattr(function, "py_func", function)))


@intrinsic  # type: ignore[untyped-decorator]
def _table(_: Any, array: Any, start: Any, height: Any, width: Any) -> Any:
    kind = types.Array(types.float64, 2, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, start, height, width = arguments
        source, table = context.make_array(array)(context, builder, source), context.make_array(kind)(context, builder)
        size = context.get_constant(types.intp, 8)
        shape, strides = _make_tuple(builder, [height, width]), _make_tuple(builder, [builder.mul(width, size), size])
        _numba.populate_array(table, builder.gep(source.data, [start]), shape, strides, size, meminfo=None)
        return table._getvalue()

    return kind(array, types.intp, types.intp, types.intp), generate


table: Any = _table
