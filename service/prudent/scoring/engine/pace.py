"""Giving way to other requests during bulk work."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

SLICE_SECONDS = 0.001


class Pace:
    """By the clock and not by rows, as a row of the largest game costs a thousand of the smallest.

    In a loop: `if pace.is_due(): await pace.rest()`.
    """

    def __init__(self) -> None:
        self._until = perf_counter() + SLICE_SECONDS

    def is_due(self) -> bool:
        return perf_counter() > self._until

    async def rest(self) -> None:
        await asyncio.sleep(0)
        self._until = perf_counter() + SLICE_SECONDS


async def slices(items: Sequence[T], size: int) -> AsyncIterator[Sequence[T]]:
    """The items, `size` at a time, with a rest between two slices whenever one is due."""
    pace = Pace()
    for start in range(0, len(items), size):
        if start and pace.is_due():
            await pace.rest()
        yield items[start : start + size]
