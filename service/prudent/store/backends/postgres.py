"""What is particular to PostgreSQL, PgBouncer and Citus."""

import asyncio
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import psycopg
import sqlalchemy as sa
import structlog
from psycopg import errors
from psycopg.types.numeric import Int8BinaryDumper
from sqlalchemy.dialects.postgresql.base import PGDialect

from prudent.errors import InvalidError, UnavailableError
from prudent.store.backends.session import Lookup, Row, Session, Statement, TransientError, chunks, values_sql
from prudent.store.tables import PER_USER

log = structlog.get_logger()

# Advisory locks. The table's id keeps apart services that share a database through different schemas.
SCHEMA_LOCK = int.from_bytes(b"prud") << 32
GAMES_LOCK = f"{SCHEMA_LOCK} + 'catalog'::regclass::bigint"
# A scan may take this many times as long as a lookup before the database counts as hung.
SCAN_PATIENCE = 12
OUTAGES = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    errors.IdleInTransactionSessionTimeout,
    errors.ReadOnlySqlTransaction,  # the server has become a standby
    errors.ProtocolViolation,  # how PgBouncer reports a lost server
)


def _unavailable(error: Exception, kind: type[UnavailableError] = UnavailableError) -> UnavailableError:
    log.warning("database_error", cause=str(error).partition("\n")[0])
    return kind("database_unavailable", "The database cannot be reached or is not answering")


class Postgres:
    """A database on a server, which any number of replicas share."""

    # Transactions at once for each worker, so that one's wait for the disk is another's turn.
    writers = 3

    def __init__(self, url: sa.URL, timeout: float) -> None:
        self._url = url
        self.timeout = timeout
        self._options: dict[str, Any] = {
            "application_name": "prudent",
            "connect_timeout": max(2, round(timeout)),
            **url.translate_connect_args(username="user", database="dbname"),
            **{name: ",".join(values) for name, values in url.normalized_query.items()},
            "client_encoding": "utf8",
            "prepare_threshold": None,
        }

    def __str__(self) -> str:
        return self._url.set(query={}).render_as_string(hide_password=True)

    async def connect(self, *, hot: bool) -> Session:
        try:
            connection = await psycopg.AsyncConnection.connect(autocommit=True, **self._options)
        except psycopg.Error as error:
            raise _unavailable(error) from None
        session = PostgresSession(connection, self.timeout)
        if hot:
            await session.prepare_for_lookups()
        return session

    @contextmanager
    def schema_lock(self, *, create: bool) -> Iterator[sa.Connection]:
        """A transaction that no other change of the schema runs beside."""
        engine = sa.create_engine("postgresql+psycopg://", connect_args=self._options, poolclass=sa.NullPool)
        with engine.begin() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({SCHEMA_LOCK})")
            # A migration that waits for a table would hold up every query behind it.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
            if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
                raise InvalidError("invalid_setting", "The database's encoding must be UTF8")
            yield connection


def distribute(connection: sa.Connection) -> None:
    """Shard the per-user tables by user, together. Tables that are already sharded stay as they are."""
    connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS citus")
    done = set(connection.exec_driver_sql("SELECT logicalrelid::text FROM pg_dist_partition").scalars())
    for table in PER_USER:
        if table.name not in done:
            connection.exec_driver_sql(f"SELECT create_distributed_table('{table.name}', 'user_id')")


class PostgresSession(Session):
    dialect = PGDialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

    def __init__(self, connection: psycopg.AsyncConnection[Row], timeout: float) -> None:
        super().__init__()
        # One type for every integer, or each mix of sizes would be a statement of its own.
        connection.adapters.register_dumper(int, Int8BinaryDumper)
        self._connection = connection
        self._cursor = psycopg.AsyncRawCursor(connection)
        self._timeout = timeout
        self._hung = False

    @staticmethod
    def placeholder(number: int) -> str:
        return f"${number}"

    async def prepare_for_lookups(self) -> None:
        # A pooler makes up the process id. Behind one, statements and settings would reach other clients.
        [(pid,)] = await self._read(Statement("SELECT pg_backend_pid()"))
        if pid == self._connection.info.backend_pid:
            # A plan made while a table was tiny is kept as it grows, so allow only plans that use a key.
            settings = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")
            await self._execute(Statement("; ".join(f"SET {setting} = off" for setting in settings)))
            self._connection.prepare_threshold = 2
            self._connection.prepared_max = 500

    async def begin_write(self, *, alone: bool) -> None:
        wait = int(self._timeout * 1000)
        sql = (
            "BEGIN ISOLATION LEVEL READ COMMITTED;"
            f"SET LOCAL lock_timeout = {wait * 4 // 5};"
            f"SET LOCAL idle_in_transaction_session_timeout = {wait * 2};"
            f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}({GAMES_LOCK}),"
            " CASE current_setting('synchronous_commit')"
            " WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
        )
        await self._execute(Statement(sql))

    async def begin_snapshot(self) -> None:
        await self._execute(Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"))

    async def lock(self, lookup: Lookup, keys: Sequence[Row], blank: Row) -> list[Row]:
        rows = []
        for count, parameters in chunks(keys):
            rows += await self._read(Statement(_lock(lookup, count), [*parameters, *blank]))
        return rows

    async def rollback(self) -> None:
        self._take_pending()
        await self._execute(Statement("ROLLBACK"))

    async def close(self) -> None:
        await self._connection.close()

    async def vacuum(self) -> None:
        try:
            await self._cursor.execute(f"VACUUM {', '.join(table.name for table in PER_USER)}")
        except OUTAGES as error:
            raise _unavailable(error) from None

    async def _read(self, statement: Statement) -> list[Row]:
        await self._execute(statement)
        return await self._cursor.fetchall()

    async def _write(self, statements: list[Statement], *, commit: bool) -> None:
        for statement in statements:
            await self._execute(statement)
        if commit:
            await self._execute(Statement("COMMIT"))

    async def _execute(self, statement: Statement) -> None:
        patience = self._timeout * (SCAN_PATIENCE if statement.scan else 1)
        watchdog = asyncio.get_running_loop().call_later(patience, self._hang_up)
        try:
            await self._cursor.execute(statement.sql, statement.parameters, binary=bool(statement.parameters))
        except (errors.SerializationFailure, errors.DeadlockDetected) as error:
            raise _unavailable(error, TransientError) from None
        except OUTAGES as error:
            # A connection that died while idle is worth another try. A commit may have gone through.
            dropped = self._connection.closed and not self._hung and statement.sql != "COMMIT"
            raise _unavailable(error, TransientError if dropped else UnavailableError) from None
        finally:
            watchdog.cancel()

    def _hang_up(self) -> None:
        """Fail the statement from this end, since a hung server would not answer a cancel either."""
        self._hung = True
        with (
            suppress(OSError, psycopg.Error),
            socket.socket(fileno=os.dup(self._connection.fileno())) as link,
        ):
            link.shutdown(socket.SHUT_RDWR)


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
