"""What is particular to SQLite.

Brief reads and writes run on the event loop: they take microseconds, and a thread would have to win the
interpreter back for each row. Commits, scans and bulk writes run on the connection's own thread.
"""

import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import apsw
import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from prudent.errors import InvalidError, UnavailableError
from prudent.pace import SLICE_SECONDS, Pace
from prudent.store.backends import sqlite_dbapi
from prudent.store.backends.session import CHUNK, Lookup, Row, Session, Statement
from prudent.store.backends.turns import POLL_SECONDS, Turn

T = TypeVar("T")

# Pages. A checkpoint copies each page once for all its changes since the last, and writes wait meanwhile.
WAL_PAGES = 20_000
BRIEF = 4000  # values, which take about half a millisecond to write
OUTAGES = (
    *(apsw.BusyError, apsw.LockedError, apsw.ProtocolError, apsw.SQLError),
    *(apsw.CantOpenError, apsw.FullError, apsw.IOError, apsw.PermissionsError, apsw.ReadOnlyError),
)


def _unavailable(cause: object) -> UnavailableError:
    return UnavailableError("database_unavailable", f"The database cannot be used now: {cause}")


class SQLite:
    """A database file."""

    writers = 1
    shards = None

    def __init__(self, url: sa.URL, timeout: float) -> None:
        if url.database in (None, "", ":memory:") or url.query:
            raise InvalidError(
                "invalid_setting", "A SQLite URL names a file and no more: sqlite:///prudent.db"
            )
        self.path = Path(str(url.database)).resolve()
        self.timeout = timeout

    def __str__(self) -> str:
        return str(self.path)

    def open(self) -> apsw.Connection:
        connection = apsw.Connection(str(self.path), apsw.SQLITE_OPEN_READWRITE, statementcachesize=512)
        connection.set_busy_timeout(int(self.timeout * 1000))
        connection.pragma("synchronous", "FULL")
        connection.pragma("fullfsync", True)  # a plain fsync does not reach the disk on macOS
        connection.pragma("secure_delete", True)
        connection.pragma("journal_size_limit", 2**27)
        return connection

    async def connect(self, *, hot: bool) -> Session:
        try:
            return await asyncio.to_thread(SQLiteSession, self, hot)
        except (apsw.Error, OSError) as error:
            raise _unavailable(error) from None

    async def is_writable(self, session: Session) -> bool:
        return os.access(self.path, os.W_OK)

    @contextmanager
    def schema_lock(self, *, create: bool) -> Iterator[sa.Connection]:
        """A transaction that no other change of the schema runs beside."""
        if create and not self.path.exists():
            self.path.touch(mode=0o600)
        self._require_file()
        with closing(Turn(self.path)) as turn:
            turn.take(wait=True)
            with sqlite_dbapi.engine(self.open).begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN")
                yield connection

    def back_up(self, target: Path) -> None:
        """Copy one moment of the database, while others go on writing. The target appears only when whole."""
        self._require_file()
        if target.exists():
            raise InvalidError("file_exists", f"{target} already exists")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as folder:
            partial = Path(folder, "partial")
            partial.touch(mode=0o600)
            try:
                with closing(self.open()) as connection:
                    connection.execute("VACUUM INTO ?", [str(partial)])
            except apsw.Error as error:
                raise _unavailable(error) from None
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.rename(target)

    def _require_file(self) -> None:
        if not self.path.exists():
            raise InvalidError("no_database", f"There is no database at {self.path}")


class SQLiteSession(Session):
    dialect = sqlite.dialect(paramstyle="qmark")
    is_clustered = True

    def __init__(self, file: SQLite, hot: bool) -> None:
        super().__init__()
        self._connection = file.open()
        self._connection.set_busy_timeout(0)  # waits must not block the event loop
        if hot:
            # A statement of many rows journals each page that it changes, which otherwise goes to a file.
            self._connection.pragma("temp_store", "MEMORY")
            self._connection.pragma("cache_size", -12_000)
            self._connection.wal_autocheckpoint(WAL_PAGES)
        self._turn = Turn(file.path)
        self._timeout = file.timeout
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
        rows, pace = [], Pace()
        for statement in statements:
            rows += await self._read(statement, pace)
        return rows

    async def _read(self, statement: Statement, pace: Pace | None = None) -> list[Row]:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                if statement.scan:
                    return await self._in_thread(self._execute, statement)
                cursor, rows = self._connection.execute(statement.sql, statement.parameters), []
                while part := list(islice(cursor, CHUNK // 2)):
                    rows += part
                    if pace and pace.is_due():
                        await pace.rest()
                return rows
            except apsw.BusyError:
                await _pause(deadline, "another process has locked it")
            except OUTAGES as error:
                raise _unavailable(error) from None

    async def _write(self, statements: list[Statement], *, commit: bool) -> None:
        def write() -> None:
            while statements:  # each is freed as it is done, as freeing them all at once would be a pause
                self._execute(statements.pop(0))

        try:
            if sum(BRIEF if s.scan else 100 + len(s.parameters) for s in statements) < BRIEF:
                write()
            else:
                await self._in_thread(write)
            if commit:
                await self._in_thread(self._commit)
        except OUTAGES as error:
            raise _unavailable(error) from None

    def _commit(self) -> None:
        self._connection.execute("COMMIT")
        self._turn.release()

    def _execute(self, statement: Statement) -> list[Row]:
        return self._connection.execute(statement.sql, statement.parameters).fetchall()

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> Awaitable[T]:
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
        raise _unavailable(cause)
    await asyncio.sleep(POLL_SECONDS)
