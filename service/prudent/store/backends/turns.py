"""Taking turns at a SQLite file.

SQLite's own lock goes to whoever asks at the right instant, so a busy worker could starve the others.
Writers in all processes hold one file lock through their commit instead.
"""

import os
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

POLL_SECONDS = 0.001


class Turn:
    """The lock, behind a second one that is held by whoever is next. So a busy writer starves no other."""

    def __init__(self, database: Path) -> None:
        self._next, self._now = (
            os.open(f"{database}.{suffix}", os.O_RDWR | os.O_CREAT, 0o666) for suffix in ("next", "lock")
        )
        self._is_next = False
        self.held = False

    def take(self, *, wait: bool) -> bool:
        """Without `wait`, call it again until it succeeds, or else `close`."""
        if not self.held:
            self._is_next = self._is_next or lock_descriptor(
                self._next, blocking=wait, poll_interval=POLL_SECONDS
            )
            if self._is_next and lock_descriptor(self._now, blocking=wait, poll_interval=POLL_SECONDS):
                unlock_descriptor(self._next)
                self._is_next, self.held = False, True
        return self.held

    def release(self) -> None:
        if self.held:
            unlock_descriptor(self._now)
            self.held = False

    def close(self) -> None:
        os.close(self._next)
        os.close(self._now)
