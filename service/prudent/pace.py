"""Keeping pauses short: bulk work gives way to other requests, and the collector runs seldom."""

import asyncio
import gc
from collections.abc import AsyncIterator, Sequence
from time import perf_counter

SLICE_SECONDS = 0.001
# The turns of the event loop that a read takes, from its first byte to its reply.
TURNS = 5


def calm_collector() -> None:
    """Start-up's objects live for good, and collections that walk them are what makes slow requests slow."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


async def give_way() -> None:
    """Long enough for a request that is waiting to be answered, unless others keep the loop busy."""
    until = perf_counter() + SLICE_SECONDS
    for _ in range(TURNS):
        await asyncio.sleep(0)
        if perf_counter() > until:
            break


class Pace:
    """By the clock and not by rows, as a row of the largest game costs a thousand of the smallest.

    In a loop: `if pace.is_due(): await pace.rest()`.
    """

    def __init__(self) -> None:
        self._until = perf_counter() + SLICE_SECONDS

    def is_due(self) -> bool:
        return perf_counter() > self._until

    async def rest(self) -> None:
        await give_way()
        self._until = perf_counter() + SLICE_SECONDS


async def slices[T](items: Sequence[T], size: int) -> AsyncIterator[Sequence[T]]:
    """The items, `size` at a time, with a rest between two slices whenever one is due."""
    pace = Pace()
    for start in range(0, len(items), size):
        if start and pace.is_due():
            await pace.rest()
        yield items[start : start + size]
