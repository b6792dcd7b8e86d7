"""Giving way to other requests during bulk work."""

import asyncio
from time import perf_counter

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
