"""One connection to PostgreSQL, perhaps through PgBouncer."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cache

import psycopg
import structlog
from psycopg import errors
from sqlalchemy.dialects.postgresql.base import PGDialect

from prudent.errors import UnavailableError
from prudent.store.backends.pipeline import Pipeline
from prudent.store.backends.session import (
    Lookup,
    Query,
    Row,
    Session,
    Statement,
    TransientError,
    chunks,
    values_sql,
)
from prudent.store.tables import PER_USER

log = structlog.get_logger()

# Advisory locks. The table's id keeps apart services that share a database through different schemas.
SCHEMA_LOCK = int.from_bytes(b"prud") << 32
GAMES_LOCK = f"{SCHEMA_LOCK} + 'catalog'::regclass::bigint"
OUTAGES = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    errors.IdleInTransactionSessionTimeout,
    errors.ReadOnlySqlTransaction,  # the server has become a standby
    errors.ProtocolViolation,  # how PgBouncer reports a lost server
)


def unavailable(error: Exception, kind: type[UnavailableError] = UnavailableError) -> UnavailableError:
    log.warning("database_error", cause=str(error).partition("\n")[0])
    return kind("database_unavailable", "The database cannot be reached or is not answering")


class PostgresSession(Session):
    """Only a read or a commit waits for the server. All else travels with the next of those."""

    dialect = PGDialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]
    is_remote = True

    def __init__(self, pipeline: Pipeline, timeout: float) -> None:
        super().__init__()
        self._pipeline = pipeline
        self._timeout = timeout
        self._in_transaction = False

    @staticmethod
    def placeholder(number: int) -> str:
        return f"${number}"

    @staticmethod
    def lookup_settings(timeout: float) -> list[str]:
        """For the life of a connection that keeps its statements prepared."""
        # A plan made while a table was tiny is kept as it grows, so allow only plans that use a key.
        return [f"{name} = off" for name in ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")]

    @classmethod
    def snapshot_settings(cls, timeout: float) -> list[str]:
        # Until statistics have seen an import, a bitmap scan would sort the whole game for each page.
        return ["enable_bitmapscan = off"]

    @classmethod
    def write_settings(cls, timeout: float) -> list[str]:
        """For one transaction, which is all that a pooler keeps, and all that Citus tells its nodes."""
        wait = int(timeout * 1000)
        return [f"lock_timeout = {wait * 4 // 5}", f"idle_in_transaction_session_timeout = {wait * 2}"]

    async def prepare_for_lookups(self) -> None:
        await self._ask([Statement(f"SET {setting}") for setting in self.lookup_settings(self._timeout)])
        self._pipeline.prepares = True

    async def begin_write(self, *, alone: bool) -> None:
        self._in_transaction = True
        await self._send(_begin_write(type(self), self._timeout, alone))

    async def begin_snapshot(self) -> None:
        self._in_transaction = True
        await self._send(_begin("REPEATABLE READ READ ONLY", self.snapshot_settings(self._timeout)))

    async def lock(self, lookup: Lookup, keys: Sequence[Row], blank: Row) -> list[Row]:
        statements = [Statement(_lock(lookup, count), [*values, *blank]) for count, values in chunks(keys)]
        return await self._ask(statements) if statements else []

    async def fetch_ahead(self, query: Query) -> Callable[[], Awaitable[list[Row]]]:
        async def collect() -> list[Row]:
            if not rows:
                await self._ask([])
            return rows

        rows: list[Row] = []
        await self.flush()
        await self._send([self._bind(query, {})], into=rows)
        return collect

    async def rollback(self) -> None:
        self._take_pending()
        if self._in_transaction:
            self._in_transaction = False
            await self._ask([Statement("ROLLBACK")])

    async def close(self) -> None:
        await self._pipeline.close()

    async def vacuum(self, *, whole: bool) -> None:
        self._pipeline.timeout = None
        await self._ask([Statement(f"VACUUM {', '.join(table.name for table in PER_USER)}")])
        self._pipeline.timeout = self._timeout

    async def _read_all(self, statements: Sequence[Statement]) -> list[Row]:
        return await self._ask(statements)

    async def _write(self, statements: list[Statement], *, commit: bool) -> None:
        await self._send(statements)
        if commit:
            self._in_transaction = False
            await self._ask([Statement("COMMIT")], repeatable=False)

    async def _send(self, statements: Sequence[Statement], into: list[Row] | None = None) -> None:
        try:
            await self._pipeline.send(statements, into=into)
        except OUTAGES as error:
            raise self._failure(error, repeatable=True) from None

    async def _ask(self, statements: Sequence[Statement], *, repeatable: bool = True) -> list[Row]:
        await self.flush()
        try:
            return await self._pipeline.ask(statements)
        except OUTAGES as error:
            raise self._failure(error, repeatable=repeatable) from None

    def _failure(self, error: psycopg.Error, *, repeatable: bool) -> UnavailableError:
        # A connection that died while idle is worth another try. A commit may have gone through.
        dropped = self._pipeline.connection.closed or isinstance(error, errors.AdminShutdown)
        undone = isinstance(error, errors.SerializationFailure | errors.DeadlockDetected)
        return unavailable(error, TransientError if undone or (dropped and repeatable) else UnavailableError)


def _begin(isolation: str, settings: list[str]) -> list[Statement]:
    return [Statement(f"BEGIN ISOLATION LEVEL {isolation}"), *(Statement(f"SET LOCAL {s}") for s in settings)]


@cache
def _begin_write(kind: type[PostgresSession], timeout: float, alone: bool) -> list[Statement]:
    lock = (
        f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}({GAMES_LOCK}),"
        " CASE current_setting('synchronous_commit')"
        " WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
    )
    return [*_begin("READ COMMITTED", kind.write_settings(timeout)), Statement(lock)]


@cache
def _lock(lookup: Lookup, count: int) -> str:
    # An upsert creates, locks and reads at once, also across shards.
    table, columns = lookup.table.name, lookup.table.columns.keys()
    values = values_sql(PostgresSession, count, len(lookup.by), shared=len(columns) - len(lookup.by))
    any_column = columns[len(lookup.by)]
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) {values} ON CONFLICT ({', '.join(lookup.by)})"
        f" DO UPDATE SET {any_column} = {table}.{any_column} RETURNING {', '.join(columns)}"
    )
