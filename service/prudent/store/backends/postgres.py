"""What is particular to PostgreSQL and PgBouncer."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import psycopg
import sqlalchemy as sa
import structlog
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.dialects.postgresql.base import PGDialect

from prudent.errors import InvalidError, UnavailableError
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
READ_ONLY = Query(sa.text("SHOW transaction_read_only"))
# A plan made while a table was tiny is kept as it grows, so allow only plans that use a key.
KEYED_PLANS = (
    *(f"SET {setting} = off" for setting in ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")),
    "SET plan_cache_mode = force_generic_plan",
)


def _unavailable(error: Exception, kind: type[UnavailableError] = UnavailableError) -> UnavailableError:
    log.warning("database_error", cause=str(error).partition("\n")[0])
    return kind("database_unavailable", "The database cannot be reached or is not answering")


def _options(url: str) -> dict[str, Any]:
    """A URL or a list of keywords, as libpq reads it."""
    url = re.sub(r"^(postgres\w*)\+\w+://", r"\1://", url)  # SQLAlchemy's name for a driver
    # libpq would take a password with a slash for a port and a database, and show it in its errors.
    url = re.sub(r"^(\w+://[^:/@]*:)([^@?]*@)", lambda part: part[1] + part[2].replace("/", "%2F"), url)
    try:
        return conninfo_to_dict(url)
    except psycopg.Error:  # its message may quote the password
        raise InvalidError(
            "invalid_setting",
            "The database URL is not one that psql takes. Check the parameters' names, "
            "and write % as %25, = as %3D and a space as %20",
        ) from None


class Postgres:
    """A database on a server, which any number of replicas share."""

    # Transactions at once for each worker, so that one's wait for the disk is another's turn.
    writers = 3

    def __init__(self, url: str, timeout: float) -> None:
        self.timeout = timeout
        self._options: dict[str, Any] = {
            "fallback_application_name": "prudent",
            "connect_timeout": max(2, round(timeout)),
            **_options(url),
            "client_encoding": "utf8",
            "prepare_threshold": None,
        }
        if "," in self._options.get("host", ""):
            self._options.setdefault("target_session_attrs", "read-write")

    def __str__(self) -> str:
        user, host, port, name = (self._options.get(key, "") for key in ("user", "host", "port", "dbname"))
        return f"postgresql://{user and user + '@'}{host}{port and ':' + port}/{name}"

    async def connect(self, *, hot: bool) -> Session:
        try:
            connection = await psycopg.AsyncConnection.connect(autocommit=True, **self._options)
        except psycopg.Error as error:
            raise _unavailable(error) from None
        session = PostgresSession(Pipeline(connection, self.timeout), self.timeout)
        try:
            await session.set_up(hot=hot)
        except BaseException:
            await session.close()
            raise
        return session

    async def is_writable(self, session: Session) -> bool:
        return await session.fetch(READ_ONLY) == [("off",)]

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


class PostgresSession(Session):
    """Only a read or a commit waits for the server. All else travels with the next of those."""

    dialect = PGDialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]

    def __init__(self, pipeline: Pipeline, timeout: float) -> None:
        super().__init__()
        self._pipeline = pipeline
        self._timeout = timeout
        self._on_citus = False

    @staticmethod
    def placeholder(number: int) -> str:
        return f"${number}"

    async def set_up(self, *, hot: bool) -> None:
        [(pid, self._on_citus)] = await self._read(
            Statement("SELECT pg_backend_pid(), EXISTS (SELECT FROM pg_extension WHERE extname = 'citus')")
        )
        # A pooler makes up the process id. Behind one, statements and settings would reach other clients.
        if hot and pid == self._pipeline.connection.info.backend_pid:
            await self._exchange(list(map(Statement, KEYED_PLANS)))
            self._pipeline.prepares = True

    async def begin_write(self, *, alone: bool) -> None:
        await self._exchange(_begin_write(self._timeout, alone, self._on_citus), wait=False)

    async def begin_snapshot(self) -> None:
        await self._exchange([Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")], wait=False)

    async def lock(self, lookup: Lookup, keys: Sequence[Row], blank: Row) -> list[Row]:
        statements = [Statement(_lock(lookup, count), [*values, *blank]) for count, values in chunks(keys)]
        await self.flush()
        return await self._exchange(statements) if statements else []

    async def rollback(self) -> None:
        self._take_pending()
        await self._exchange([Statement("ROLLBACK")])

    async def close(self) -> None:
        await self._pipeline.close()

    async def vacuum(self) -> None:
        self._pipeline.timeout = None
        await self._exchange([Statement(f"VACUUM {', '.join(table.name for table in PER_USER)}")])
        self._pipeline.timeout = self._timeout

    async def _read(self, statement: Statement) -> list[Row]:
        return await self._exchange([statement])

    async def _write(self, statements: list[Statement], *, commit: bool) -> None:
        await self._exchange(statements, wait=False)
        if commit:
            await self._exchange([Statement("COMMIT")], repeatable=False)

    async def _exchange(
        self, statements: Sequence[Statement], *, wait: bool = True, repeatable: bool = True
    ) -> list[Row]:
        try:
            if wait:
                return await self._pipeline.ask(statements)
            await self._pipeline.send(statements)
            return []
        except (errors.SerializationFailure, errors.DeadlockDetected) as error:
            raise _unavailable(error, TransientError) from None
        except OUTAGES as error:
            # A connection that died while idle is worth another try. A commit may have gone through.
            dropped = self._pipeline.connection.closed or isinstance(error, errors.AdminShutdown)
            raise _unavailable(
                error, TransientError if dropped and repeatable else UnavailableError
            ) from None


@cache
def _begin_write(timeout: float, alone: bool, on_citus: bool) -> list[Statement]:
    wait = int(timeout * 1000)
    # Set for each transaction, which is all that a pooler keeps, and all that Citus tells its nodes.
    settings = [f"lock_timeout = {wait * 4 // 5}", f"idle_in_transaction_session_timeout = {wait * 2}"]
    if on_citus:
        settings = ["citus.propagate_set_commands = 'local'", *settings, "synchronous_commit = on"]
    lock = (
        f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}({GAMES_LOCK}),"
        " CASE current_setting('synchronous_commit') WHEN 'off'"
        " THEN set_config('synchronous_commit', 'on', true) END"
    )
    sql = ["BEGIN ISOLATION LEVEL READ COMMITTED", *(f"SET LOCAL {setting}" for setting in settings), lock]
    return list(map(Statement, sql))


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
