"""APSW's connection in the form that SQLAlchemy and Alembic expect, for changes of the schema.

Python's own `sqlite3` cannot stand in: two copies of SQLite in one process do not see each other's locks.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import apsw
import sqlalchemy as sa


class _Cursor:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._rows: Iterator[Any] = iter(())
        self.description: Sequence[Any] | None = None

    def _describe(self, cursor: apsw.Cursor, *_: object) -> bool:
        self.description = cursor.description or None
        return True

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        self.executemany(sql, [parameters])

    def executemany(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        cursor = self._connection.cursor()
        cursor.exec_trace = self._describe  # APSW forgets a statement's columns after its last row
        self._rows = iter(cursor.executemany(sql, parameters).fetchall())
        self.rowcount, self.lastrowid = self._connection.changes(), self._connection.last_insert_rowid()

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchall(self) -> list[Any]:
        return list(self._rows)

    def close(self) -> None:
        self._rows = iter(())


class _Connection:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection, self.close = connection, connection.close
        self.create_function = lambda *_, **__: None  # for regular expressions, which no query uses

    def cursor(self) -> _Cursor:
        return _Cursor(self._connection)

    def commit(self) -> None:
        if self._connection.in_transaction:
            self._connection.execute("COMMIT")

    def rollback(self) -> None:
        if self._connection.in_transaction:
            self._connection.execute("ROLLBACK")


def engine(connect: Callable[[], apsw.Connection]) -> sa.Engine:
    """Each statement commits, unless one has said BEGIN. Errors are APSW's own."""
    return sa.create_engine("sqlite://", creator=lambda: _Connection(connect()), poolclass=sa.NullPool)
