"""A PostgreSQL server, or a Citus coordinator: finding it, and opening the right kind of session."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from prudent.errors import InvalidError
from prudent.store.backends.citus import SHARDS, CitusSession
from prudent.store.backends.pipeline import Pipeline
from prudent.store.backends.postgres_session import OUTAGES, SCHEMA_LOCK, PostgresSession, unavailable
from prudent.store.backends.session import Query, Session, Statement
from prudent.store.backends.shards import Shards

READ_ONLY = Query(sa.text("SHOW transaction_read_only"))
SERVER = Statement("SELECT pg_backend_pid(), to_regclass('pg_dist_shard') IS NOT NULL")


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
        self.shards: Shards | None = None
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
            raise unavailable(error) from None
        pipeline = Pipeline(connection, self.timeout)
        try:
            [(pid, has_citus)] = await pipeline.ask([SERVER])
            session = PostgresSession(pipeline, self.timeout)
            # Any failure leads to a new connection, and so to the shards as they are then.
            if has_citus and (rows := await pipeline.ask([SHARDS])):
                self.shards = Shards(rows)
                session = CitusSession(pipeline, self.timeout, self.shards)
            # A pooler makes up the process id. Behind one, statements and settings would reach other clients.
            if hot and pid == connection.info.backend_pid:
                await session.prepare_for_lookups()
        except BaseException as error:
            await pipeline.close()
            if isinstance(error, OUTAGES):
                raise unavailable(error) from None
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
