"""Bringing a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from prudent.errors import ConflictError, InvalidError, UnavailableError
from prudent.store.backends.database import Backend
from prudent.store.backends.sqlite import SQLite

_package = Path(__file__).parent.parent
# A wheel holds the migrations; an editable install uses the checkout's.
MIGRATIONS = next(
    path for path in (_package / "migrations", _package.parents[1] / "migrations") if path.is_dir()
)


def versions() -> list[str]:
    """Oldest first. They are read from the file names, as loading Alembic would slow every start."""
    return sorted(file.name[:4] for file in MIGRATIONS.glob("versions/[0-9]*.py"))


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config

    configuration = config.Config(attributes={"connection": connection})
    configuration.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(configuration, "head")


def migrate(backend: Backend, *, citus: bool = False) -> str:
    """Create or upgrade the schema, under a lock. Returns its version."""
    if citus and isinstance(backend, SQLite):
        raise InvalidError("invalid_setting", "--citus needs a PostgreSQL URL")
    with _schema(backend, create=True) as (connection, current, head):
        if current != head:
            _upgrade(connection)
        if citus:
            from prudent.store.backends.postgres import distribute

            distribute(connection)
        return head


def require_current(backend: Backend) -> None:
    with _schema(backend, create=False) as (_, current, head):
        if current != head:
            raise ConflictError("old_schema", f"{backend} lacks this release's schema. Run `prudent migrate`")


@contextmanager
def _schema(backend: Backend, *, create: bool) -> Iterator[tuple[sa.Connection, str | None, str]]:
    known = versions()
    try:
        with backend.schema_lock(create=create) as connection:
            current = None
            if sa.inspect(connection).has_table("alembic_version"):
                current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
            if current is not None and current not in known:
                raise ConflictError(
                    "newer_schema",
                    f"{backend} has schema {current}, which is newer than this release's ({known[-1]}). "
                    "Upgrade Prudent",
                )
            yield connection, current, known[-1]
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError("database_unavailable", f"Cannot use {backend}: {cause}") from None
