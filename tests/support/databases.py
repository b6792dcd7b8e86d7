"""Empty databases of each kind."""

import os
import secrets
from contextlib import contextmanager

import apsw
import pytest
import sqlalchemy as sa

from prudent.store.backends import sqlite_dbapi

KINDS = ["sqlite", "postgres"]


def _open(path):
    connection = apsw.Connection(path)
    connection.set_busy_timeout(5000)
    return connection


def engine_for(url):
    url = sa.make_url(url)
    if url.get_backend_name() == "sqlite":
        return sqlite_dbapi.engine(lambda: _open(url.database))
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        poolclass=sa.NullPool,
        isolation_level="AUTOCOMMIT",
        connect_args={"prepare_threshold": None},
    )


def sql(url, statement, **values):
    """Run one statement straight on a database. Returns its rows, if it has any."""
    with engine_for(url).connect() as connection:
        result = connection.execute(sa.text(statement), values)
        return result.all() if result.returns_rows else None


@contextmanager
def empty_database(kind, folder):
    """Yields a URL. On PostgreSQL it is a schema of its own, which works on Citus too."""
    if kind == "sqlite":
        yield f"sqlite:///{folder}/prudent.db"
        return
    server = os.environ.get("PRUDENT_TEST_POSTGRES_URL")
    if not server:
        pytest.skip("No PostgreSQL: set PRUDENT_TEST_POSTGRES_URL")
    schema = f"test_{secrets.token_hex(6)}"
    sql(server, f"CREATE SCHEMA {schema}")
    try:
        url = sa.make_url(server).update_query_dict({"options": f"-csearch_path={schema}"})
        url = url.render_as_string(hide_password=False)
        if sql(server, "SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
            from prudent.store.backends.database import backend_for
            from prudent.store.schema import migrate

            migrate(backend_for(url, 30), citus=True)
        yield url
    finally:
        sql(server, f"DROP SCHEMA {schema} CASCADE")
