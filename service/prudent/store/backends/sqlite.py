"""What is particular to SQLite.

Reads by key run on the event loop: they take microseconds, and a thread would have to win the interpreter
back for each row. Writes and scans run on the connection's own thread.
"""

import asyncio
import os
import sqlite3
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from prudent.errors import InvalidError, UnavailableError
from prudent.pace import give_way
from prudent.store.backends.session import CHUNK, Lookup, Row, Session, Statement
from prudent.store.backends.turns import POLL_SECONDS, Turn

T = TypeVar("T")

LEAST_VERSION = (3, 35)  # for RETURNING


def _unavailable(cause: object) -> UnavailableError:
    return UnavailableError("database_unavailable", f"The database cannot be used now: {cause}")


class SQLite:
    """A database file."""

    writers = 1
    shards = None

    def __init__(self, url: sa.URL, timeout: float) -> None:
        if sqlite3.sqlite_version_info < LEAST_VERSION:
            raise InvalidError(
                "invalid_setting",
                f"This Python has SQLite {sqlite3.sqlite_version}, and Prudent needs "
                f"{'.'.join(map(str, LEAST_VERSION))} or later. Use a newer Python build, or PostgreSQL",
            )
        if url.database in (None, "", ":memory:") or url.query:
            raise InvalidError(
                "invalid_setting", "A SQLite URL names a file and no more: sqlite:///prudent.db"
            )
        self.path = Path(str(url.database)).resolve()
        self.timeout = timeout

    def __str__(self) -> str:
        return str(self.path)

    def open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            uri=True,
            timeout=self.timeout,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=512,
        )
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA fullfsync=ON")  # a plain fsync does not reach the disk on macOS
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute("PRAGMA journal_size_limit=67108864")
        return connection

    async def connect(self, *, hot: bool) -> Session:
        try:
            return await asyncio.to_thread(SQLiteSession, self, hot)
        except (sqlite3.Error, OSError) as error:
            raise _unavailable(error) from None

    async def is_writable(self, session: Session) -> bool:
        return os.access(self.path, os.W_OK)

    @contextmanager
    def schema_lock(self, *, create: bool) -> Iterator[sa.Connection]:
        """A transaction that no other change of the schema runs beside."""
        if create and not self.path.exists():
            self.path.touch(mode=0o600)
        self._require_file()
        engine = sa.create_engine("sqlite://", creator=self.open, poolclass=sa.NullPool)
        with closing(Turn(self.path)) as turn:
            turn.take(wait=True)
            with engine.begin() as connection:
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
            except sqlite3.Error as error:
                raise _unavailable(error) from None
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.rename(target)

    def _require_file(self) -> None:
        if not self.path.exists():
            raise InvalidError("no_database", f"There is no database at {self.path}")


class SQLiteSession(Session):
    dialect = sqlite.dialect(paramstyle="qmark")

    def __init__(self, file: SQLite, hot: bool) -> None:
        super().__init__()
        self._connection = file.open()
        self._connection.execute("PRAGMA busy_timeout=0")  # waits must not block the event loop
        if hot:
            # A statement of many rows journals each page that it changes, which otherwise goes to a file.
            self._connection.execute("PRAGMA temp_store=MEMORY")
            self._connection.execute("PRAGMA cache_size=-12000")
            # Commits are synced in the WAL. A later checkpoint copies a page once for more of its changes.
            self._connection.execute("PRAGMA wal_autocheckpoint=10000")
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
        self._connection.rollback()  # nothing, after a lookup
        self._turn.release()

    async def close(self) -> None:
        def close() -> None:
            with closing(self._turn):
                self._connection.close()

        with suppress(sqlite3.Error):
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
            rows += (found := await self._read(statement))
            if max(len(found), len(statement.parameters)) >= CHUNK:
                await give_way()
        return rows

    async def _read(self, statement: Statement) -> list[Row]:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                if statement.scan:
                    return await self._in_thread(self._execute, statement)
                return self._execute(statement)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise _unavailable(error) from None
            await _pause(deadline, "another process has locked it")

    async def _write(self, statements: list[Statement], *, commit: bool) -> None:
        def write() -> None:
            for statement in statements:
                self._execute(statement)
            if commit:
                self._connection.commit()
                self._turn.release()

        try:
            await self._in_thread(write)
        except sqlite3.OperationalError as error:
            raise _unavailable(error) from None

    def _execute(self, statement: Statement) -> list[Row]:
        return self._connection.execute(statement.sql, statement.parameters).fetchall()

    def _in_thread(self, function: Callable[..., T], *arguments: Any) -> Awaitable[T]:
        return asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)


async def _pause(deadline: float, cause: str) -> None:
    if time.monotonic() > deadline:
        raise _unavailable(cause)
    await asyncio.sleep(POLL_SECONDS)
