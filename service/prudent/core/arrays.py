"""Inlining, for compiled code that hands out parts of an array."""

from collections.abc import Callable
from typing import Any, cast

import numba

from prudent.core.jit import Floats


def inline[F: Callable[..., Any]](function: F) -> F:
    """Write a function into each of its compiled callers.

    Unlike a `step` it can return part of an array. It also compiles faster near the top of a deep chain
    of calls, as Numba optimises every `step` again with all that it calls.
    """
    return cast(F, numba.njit(inline="always", error_model="numpy")(getattr(function, "py_func", function)))


@inline
def table(array: Floats, start: int, height: int, width: int) -> Floats:
    return array[start : start + height * width].reshape(height, width)
