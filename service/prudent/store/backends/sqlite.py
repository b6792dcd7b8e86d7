"""A SQLite file: opening it, changing its schema, and backing it up."""

import asyncio
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import sqlalchemy as sa

from prudent.errors import InvalidError
from prudent.store.backends import sqlite_dbapi
from prudent.store.backends.session import Session
from prudent.store.backends.sqlite_session import SQLiteSession, unavailable
from prudent.store.backends.turns import Turn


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
            return await asyncio.to_thread(lambda: SQLiteSession(self.open, self.path, self.timeout, hot=hot))
        except (apsw.Error, OSError) as error:
            raise unavailable(error) from None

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
                raise unavailable(error) from None
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            partial.rename(target)

    def _require_file(self) -> None:
        if not self.path.exists():
            raise InvalidError("no_database", f"There is no database at {self.path}")
