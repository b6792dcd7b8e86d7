"""Keeping pauses short: bulk work gives way to other requests, and the collector has little to do."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

SLICE_SECONDS = 0.001
# The turns of the event loop that a read takes, from its first byte to its reply.
TURNS = 5
SWITCH_SECONDS = 0.00005

_aside = ThreadPoolExecutor(1, "aside")


def calm_collector() -> None:
    """A collection pauses everyone, for as long as it has objects to walk. Start-up's live for good."""
    gc.freeze()
    gc.set_threshold(4000, 3, 50)


async def aside[T](work: Callable[[], T]) -> T:
    """Run long Python work that cannot rest, on a thread that soon hands the interpreter back.

    The loop lets go of it at each system call, and would otherwise wait 5 ms every time.
    """

    def run() -> T:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            return work()
        finally:
            sys.setswitchinterval(usual)

    return await asyncio.get_running_loop().run_in_executor(_aside, run)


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
