"""Copying SQLite's WAL into the database while writes go on.

The WAL starts afresh only once all of it is copied, which takes a moment with no writer. So a thread copies
most of it first, and one commit then waits only for the last few pages. Before SQLite 3.51.3, a checkpoint
beside a writer could lose data, which is why APSW must be recent.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import apsw

# A page is copied once for all its changes, so a longer WAL is less work.
USUAL_PAGES = 10_000
MOST_PAGES = 30_000
PASSES = 3  # each has only what was written during the one before


class Checkpoints:
    """Those of one writer. A failed one loses nothing, as the WAL is durable, and the next does its work."""

    def __init__(self, connect: Callable[[], apsw.Connection], path: Path) -> None:
        self._connect, self._path = connect, path
        self._thread = ThreadPoolExecutor(1, "checkpoints")
        self._copying: Future[None] | None = None
        self._copied = 0  # the WAL's length at the last one, if a long read has kept it from starting afresh

    def after_commit(self, writer: apsw.Connection, _: str, pages: int) -> int:
        if pages < self._copied:
            self._copied = 0
        waiting = pages - self._copied
        if self._copying is None:
            if waiting >= USUAL_PAGES:
                self._copying = self._thread.submit(self._copy_most)
        elif self._copying.done() or waiting >= MOST_PAGES:
            copying, self._copying = self._copying, None
            with suppress(apsw.Error, OSError):
                copying.result()
            if waiting >= USUAL_PAGES:  # or else it has started afresh already
                self._copied = pages
                with suppress(apsw.Error):
                    writer.wal_checkpoint()
        return apsw.SQLITE_OK

    def close(self) -> None:
        self._thread.shutdown()

    def _copy_most(self) -> None:
        with closing(self._connect()) as connection:
            for _ in range(PASSES):
                connection.wal_checkpoint()
                os.fsync(_descriptor(self._path))  # SQLite syncs only a pass that leaves nothing


@cache
def _descriptor(path: Path) -> int:
    """Never closed, since that would drop all of this process's locks on the file."""
    return os.open(path, os.O_RDONLY)
