"""One connection, and the SQL that is the same on both databases.

SQLAlchemy compiles each query once, and the driver runs the text. Statements over many rows are
built here and cached by row count, because SQLAlchemy would compile them anew each time.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cache, partial, reduce
from itertools import chain
from operator import iadd
from typing import Any, ClassVar, NamedTuple, cast

import sqlalchemy as sa
from msgspec import Struct
from sqlalchemy.sql.compiler import SQLCompiler

from prudent.errors import UnavailableError

Row = tuple[Any, ...]
Columns = tuple[str, ...]
CHUNK = 256


class TransientError(UnavailableError):
    """Nothing was committed, and doing the transaction again will probably work."""


class Query:
    """A statement with named parameters. A `scan` may read far more rows than it returns."""

    def __init__(self, statement: sa.ClauseElement, *, scan: bool = False) -> None:
        self.statement = statement
        self.scan = scan


class Lookup(NamedTuple):
    """Rows by the values of some leading columns of a key."""

    table: sa.Table
    by: tuple[str, ...]
    columns: tuple[str, ...] = ()
    where: str = "true"  # of the row `t`
    ordered: bool = False  # whether each key's rows must come together, in the table's order

    @property
    def order(self) -> str:
        key = ", ".join(f"t.{column.name}" for column in self.table.primary_key)
        return f" ORDER BY {key}" if self.ordered else ""


class Statement(Struct):
    sql: str
    parameters: Sequence[Any] = ()
    scan: bool = False


class Session(ABC):
    """Reads run at once. Writes wait for the next read or the commit, and then go together."""

    dialect: ClassVar[sa.Dialect]
    is_remote: ClassVar[bool] = False  # if so, `flush` returns while the database is still at work
    is_clustered: ClassVar[bool] = False  # if so, a log's rows lie in key order, and a lookup keeps to it

    def __init__(self) -> None:
        self._pending: list[Statement] = []

    @staticmethod
    @abstractmethod
    def placeholder(number: int) -> str: ...

    @abstractmethod
    async def begin_write(self, *, alone: bool) -> None:
        """With `alone`, wait for all other writers, and hold them off. No game can change under a writer."""

    @abstractmethod
    async def begin_snapshot(self) -> None: ...

    @abstractmethod
    async def lock(self, lookup: Lookup, keys: Sequence[Row], blank: Row) -> list[Row]:
        """Hold and read the rows with these keys. A missing one may be inserted, as its key and `blank`."""

    @abstractmethod
    async def rollback(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def vacuum(self, *, whole: bool) -> None:
        """Give up the space, and the text, of deleted rows. Unless `whole`, SQLite only empties its WAL."""

    @abstractmethod
    async def _read_all(self, statements: Sequence[Statement]) -> list[Row]:
        """The rows of them all. Bulk work gives way to other requests."""

    @abstractmethod
    async def _write(self, statements: list[Statement], *, commit: bool) -> None: ...

    def in_lock_order(self, table: sa.Table, rows: Sequence[Row]) -> Sequence[Row]:
        """Sorted keys or rows, in the order that one statement would lock them. Slices must keep to it."""
        return rows

    async def commit(self) -> None:
        await self._write(self._take_pending(), commit=True)

    async def flush(self) -> None:
        if self._pending:
            await self._write(self._take_pending(), commit=False)

    async def fetch(self, query: Query, **values: Any) -> list[Row]:
        statement = self._bind(query, values)
        await self.flush()
        return await self._read_all([statement])

    async def fetch_ahead(self, query: Query) -> Callable[[], Awaitable[list[Row]]]:
        """Ask for some rows now, and call the result for them. Another read meanwhile saves a round trip."""
        return partial(self.fetch, query)

    async def find(self, lookup: Lookup, keys: Sequence[Row], then: Query | None = None) -> list[Row]:
        """The rows that have any of these keys. Those of `then` follow, in the same round trip."""
        statements = [Statement(_find(type(self), lookup, count), values) for count, values in chunks(keys)]
        if then:
            statements.append(self._bind(then, {}))
        if not statements:
            return []
        await self.flush()
        return await self._read_all(statements)

    def run(self, query: Query, **values: Any) -> None:
        self._pending.append(self._bind(query, values))

    def insert(
        self, table: sa.Table, rows: Sequence[Row], *, updating: Columns = (), adding: Columns = ()
    ) -> None:
        """Insert whole rows. Where the key exists, set the columns in `updating` and add to `adding`."""
        for count, parameters in chunks(rows):
            self._pending.append(Statement(_insert(type(self), table, count, updating, adding), parameters))

    def _take_pending(self) -> list[Statement]:
        pending, self._pending = self._pending, []
        return pending

    def _bind(self, query: Query, values: dict[str, Any]) -> Statement:
        sql, constants, names = _compile(type(self), query)
        if values.keys() != names:  # either would bind as NULL, and quietly match nothing
            raise TypeError(f"A query takes {sorted(names)}, but was given {sorted(values)}")
        return Statement(sql, [values.get(name, constant) for name, constant in constants], query.scan)


def chunks(rows: Sequence[Row]) -> Iterator[tuple[int, list[Any]]]:
    """Row counts and flat parameters. Counts above 64 come in one size, so few statements get prepared."""
    start = 0
    while left := len(rows) - start:
        count = CHUNK if left >= CHUNK else min(left, 64)
        yield count, reduce(iadd, rows[start : start + count], [])
        start += count


@cache
def _compile(kind: type[Session], query: Query) -> tuple[str, list[tuple[str, Any]], set[str]]:
    compiled = cast(SQLCompiler, query.statement.compile(dialect=kind.dialect))
    binds = [(name, compiled.binds[name]) for name in compiled.positiontup or ()]
    names = {name for name, bind in binds if bind.required}
    return compiled.string, [(name, bind.value) for name, bind in binds], names


def values_sql(kind: type[Session], count: int, width: int, shared: int = 0) -> str:
    """Rows of `width` parameters of their own, each followed by the same `shared` ones, which come last."""
    tail = range(count * width + 1, count * width + shared + 1)
    rows = (chain(range(row * width + 1, row * width + width + 1), tail) for row in range(count))
    return "VALUES " + ",".join(f"({','.join(map(kind.placeholder, row))})" for row in rows)


@cache
def _find(kind: type[Session], lookup: Lookup, count: int) -> str:
    # A join, where IN would tempt a planner to scan a game that its statistics have not seen yet.
    columns = ", ".join(f"t.{name}" for name in lookup.columns or lookup.table.columns.keys())
    matches = " AND ".join(f"t.{name} = k.column{i}" for i, name in enumerate(lookup.by, 1))
    keys = values_sql(kind, count, len(lookup.by))
    found = f"{lookup.table.name} AS t WHERE {matches} AND {lookup.where}"
    if lookup.ordered and not kind.is_clustered:
        found = f"LATERAL (SELECT {columns} FROM {found}{lookup.order}) AS t"
    return f"SELECT {columns} FROM ({keys}) AS k CROSS JOIN {found}"


@cache
def _insert(kind: type[Session], table: sa.Table, count: int, updating: Columns, adding: Columns) -> str:
    columns = table.columns.keys()
    sql = f"INSERT INTO {table.name} ({', '.join(columns)}) {values_sql(kind, count, len(columns))}"
    changes = [f"{c} = excluded.{c}" for c in updating]
    changes += (f"{c} = {table.name}.{c} + excluded.{c}" for c in adding)
    if changes:
        key = ", ".join(table.primary_key.columns.keys())
        sql += f" ON CONFLICT ({key}) DO UPDATE SET {', '.join(changes)}"
    return sql
