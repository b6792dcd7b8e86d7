"""Spreading compiled loops over the cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import numba


def in_parallel[Job, Answer](
    work: Callable[[Job], Answer], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Answer]:
    """Answers in the order of the jobs. Only a few wait at a time, however many there are."""
    config: Any = numba.config
    workers = workers or config.NUMBA_NUM_THREADS  # the cores that this process may use
    waiting = iter(jobs)
    with ThreadPoolExecutor(workers) as pool:
        while batch := list(islice(waiting, 16 * workers)):
            yield from pool.map(work, batch)
