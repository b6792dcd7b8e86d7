"""One connection to a SQLite file.

Brief reads and writes run on the event loop: they take microseconds, and a thread would have to win the
interpreter back for each row. Commits, scans and bulk writes run on the connection's own thread.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

import apsw
from sqlalchemy.dialects import sqlite

from prudent.errors import UnavailableError
from prudent.pace import SLICE_SECONDS, Pace
from prudent.store.backends.checkpoints import Checkpoints
from prudent.store.backends.session import CHUNK, Lookup, Row, Session, Statement
from prudent.store.backends.turns import POLL_SECONDS, Turn

PART = 128  # rows of a long result, between which other requests may run
OUTAGES = (
    *(apsw.BusyError, apsw.LockedError, apsw.ProtocolError, apsw.SQLError),
    *(apsw.CantOpenError, apsw.FullError, apsw.IOError, apsw.PermissionsError, apsw.ReadOnlyError),
)


def unavailable(cause: object) -> UnavailableError:
    return UnavailableError("database_unavailable", f"The database cannot be used now: {cause}")


class SQLiteSession(Session):
    dialect = sqlite.dialect(paramstyle="qmark")
    is_clustered = True

    def __init__(
        self, connect: Callable[[], apsw.Connection], path: Path, timeout: float, *, hot: bool
    ) -> None:
        super().__init__()
        self._connection = connect()
        self._checkpoints = Checkpoints(connect, path)
        self._connection.set_busy_timeout(0)  # waits must not block the event loop
        if hot:
            # A statement of many rows journals each page that it changes, which otherwise goes to a file.
            self._connection.pragma("temp_store", "MEMORY")
            self._connection.pragma("cache_size", -12_000)
            self._connection.set_wal_hook(self._checkpoints.after_commit)
        self._turn = Turn(path)
        self._timeout = timeout
        self._pace = Pace()
        self._thread = ThreadPoolExecutor(1, "sqlite")

    @staticmethod
    def placeholder(number: int) -> str:
        return "?"

    async def begin_write(self, *, alone: bool) -> None:
        await self._take_turn()
        await self._read(Statement("BEGIN IMMEDIATE"))

    async def begin_snapshot(self) -> None:
        await self._read(Statement("BEGIN"))

    async def lock(self, lookup: Lookup, keys: Sequence[Row], blank: Row) -> list[Row]:
        return await self.find(lookup, keys)

    async def rollback(self) -> None:
        self._take_pending()
        if self._connection.in_transaction:
            self._connection.execute("ROLLBACK")
        self._turn.release()

    async def close(self) -> None:
        def close() -> None:
            with closing(self._turn):
                self._checkpoints.close()
                self._connection.close()

        with suppress(apsw.Error):
            await self._in_thread(close)
        self._thread.shutdown(wait=False)

    async def vacuum(self, *, whole: bool) -> None:
        # Erased text outlives secure_delete in free space and in the WAL, so both are rewritten.
        await self._take_turn()
        if whole:
            await self._read(Statement("PRAGMA temp_store=FILE"))  # for the copy of the whole database
            await self._read(Statement("VACUUM", scan=True))
            await self._read(Statement("PRAGMA temp_store=MEMORY"))
        deadline = time.monotonic() + self._timeout
        while (await self._read(Statement("PRAGMA wal_checkpoint(TRUNCATE)", scan=True)))[0][0]:
            await _pause(deadline, "a long read keeps erased text in the WAL; run this again")
        self._turn.release()

    async def _take_turn(self) -> None:
        deadline = time.monotonic() + self._timeout
        while not self._turn.take(wait=False):
            await _pause(deadline, "another process holds the write lock")

    async def _read_all(self, statements: Sequence[Statement]) -> list[Row]:
        rows = []
        for statement in statements:
            rows += await self._read(statement)
            if len(statement.parameters) >= CHUNK and self._pace.is_due():
                await self._pace.rest()
        return rows

    async def _read(self, statement: Statement) -> list[Row]:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                if statement.scan:
                    return await self._in_thread(self._execute, statement)
                cursor, rows = self._connection.execute(statement.sql, statement.parameters), []
                while part := list(islice(cursor, PART)):
                    rows += part
                    if len(part) == PART and self._pace.is_due():
                        await self._pace.rest()
                return rows
            except apsw.BusyError:
                await _pause(deadline, "another process has locked it")
            except OUTAGES as error:
                raise unavailable(error) from None

    async def _write(self, statements: list[Statement], *, commit: bool) -> None:
        def write() -> None:
            while statements:  # each is freed as it is done, as freeing them all at once would be a pause
                self._execute(statements.pop(0))

        try:
            brief = Pace()
            while statements and not statements[0].scan and not brief.is_due():
                self._execute(statements.pop(0))
            if statements:
                await self._in_thread(write)
            if commit:
                await self._in_thread(self._commit)
        except OUTAGES as error:
            raise unavailable(error) from None

    def _commit(self) -> None:
        self._connection.execute("COMMIT")
        self._turn.release()

    def _execute(self, statement: Statement) -> list[Row]:
        return self._connection.execute(statement.sql, statement.parameters).fetchall()

    def _in_thread[T](self, function: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        """The loop waits for the thread to begin, which it otherwise could not until the loop was idle."""

        def run() -> T:
            begun.release()
            return function(*arguments)

        (begun := Lock()).acquire()
        result = asyncio.get_running_loop().run_in_executor(self._thread, run)
        begun.acquire(timeout=SLICE_SECONDS)
        return result


async def _pause(deadline: float, cause: str) -> None:
    if time.monotonic() > deadline:
        raise unavailable(cause)
    await asyncio.sleep(POLL_SECONDS)
