"""Bringing a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw
import sqlalchemy as sa
lazy from alembic import command, config

from prudent.errors import ConflictError, InvalidError, UnavailableError
from prudent.store.backends.database import Backend
from prudent.store.backends.shards import distribute, is_sharded
from prudent.store.backends.sqlite import SQLite

VERSION_TABLE = "prudent_version"
FIRST = "0001"

_package = Path(__file__).parent.parent
# A wheel holds the migrations; an editable install uses the checkout's.
MIGRATIONS = next(
    path for path in (_package / "migrations", _package.parents[1] / "migrations") if path.is_dir()
)


def versions() -> list[str]:
    """Oldest first. They are read from the file names, as loading Alembic would slow every start."""
    return sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))


def _stored_version(connection: sa.Connection) -> str | None:
    tables = sa.inspect(connection)
    if tables.has_table(VERSION_TABLE):
        return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    # The first schema kept its version in `alembic_version`. So do other applications, and theirs can
    # say 0001 too, so it is known by its tables.
    if all(tables.has_table(name) for name in ("catalog", "revisions", "profiles")):
        columns = {column["name"] for column in tables.get_columns("profiles")}
        if {"game_id", "log_ends_at", "edition"} <= columns:
            return FIRST
    return None


def _upgrade(connection: sa.Connection, current: str | None) -> None:
    configuration = config.Config(attributes={"connection": connection})
    configuration.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    if current == FIRST:
        command.stamp(configuration, FIRST)
        if sa.inspect(connection).has_table("alembic_version"):
            marks = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalars()
            if list(marks) == [FIRST]:
                connection.exec_driver_sql("DROP TABLE alembic_version")
    command.upgrade(configuration, "head")


def migrate(backend: Backend, *, citus: bool = False) -> str:
    """Create or upgrade the schema, under a lock. Returns its version."""
    if citus and isinstance(backend, SQLite):
        raise InvalidError("invalid_setting", "--citus needs a PostgreSQL URL")
    with _schema(backend, create=True) as (connection, current, head):
        if current != head:
            _upgrade(connection, current)
        # An upgrade may add per-user tables, which belong beside the others.
        if citus or (current != head and is_sharded(connection)):
            distribute(connection)
        return head


def create_or_require_current(backend: Backend) -> None:
    """Never an upgrade, which would stop whoever is using that database."""
    with _schema(backend, create=True) as (connection, current, _):
        if current is None:
            _upgrade(connection, current)
    require_current(backend)


def require_current(backend: Backend) -> None:
    with _schema(backend, create=False) as (_, current, head):
        if current != head:
            raise ConflictError("old_schema", f"{backend} lacks this release's schema. Run `prudent migrate`")


@contextmanager
def _schema(backend: Backend, *, create: bool) -> Iterator[tuple[sa.Connection, str | None, str]]:
    known = versions()
    try:
        with backend.schema_lock(create=create) as connection:
            current = _stored_version(connection)
            if current is not None and current not in known:
                raise ConflictError(
                    "newer_schema",
                    f"{backend} has schema {current}, which is newer than this release's ({known[-1]}). "
                    "Upgrade Prudent",
                )
            yield connection, current, known[-1]
    except (sa.exc.DBAPIError, apsw.Error) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise UnavailableError("database_unavailable", f"Cannot use {backend}: {cause}") from None
