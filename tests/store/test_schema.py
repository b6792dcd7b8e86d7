import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from prudent.store import rows, tables
from prudent.store.backends.database import backend_for
from prudent.store.schema import VERSION_TABLE, migrate, require_current
from tests.support.databases import sql
from tests.support.processes import free_port, prudent


def test_the_migrations_build_the_declared_tables(database_url):
    backend = backend_for(database_url, 30)
    assert [(migrate(backend),)] == sql(database_url, "SELECT version_num FROM prudent_version")
    with backend.schema_lock(create=False) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []


@pytest.mark.parametrize(
    ("row", "table"),
    [
        (rows.Profile, tables.profiles),
        (rows.ObservationRow, tables.observations),
        (rows.DecisionRow, tables.decisions),
    ],
)
def test_rows_follow_their_tables(row, table):
    assert list(row.__struct_fields__) == table.columns.keys()


def test_every_key_of_a_per_user_table_can_be_sharded():
    keys = [key for table in tables.PER_USER for key in (table.primary_key, *table.indexes)]
    assert all("user_id" in key.columns for key in keys)


def test_a_newer_schema_is_refused(database_url):
    assert prudent("migrate", database_url=database_url).returncode == 0
    sql(database_url, "UPDATE prudent_version SET version_num = '9999'")
    refused = prudent("serve", database_url=database_url, port=free_port())
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "newer" in refused.stderr


@pytest.mark.parametrize("theirs", ["0001", "3f2a9c1b7d40"])
def test_the_version_of_another_application_is_left_alone(database_url, theirs):
    sql(database_url, "CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
    sql(database_url, "INSERT INTO alembic_version VALUES (:theirs)", theirs=theirs)
    backend = backend_for(database_url, 30)
    migrate(backend)
    require_current(backend)
    assert sql(database_url, "SELECT name FROM games") == [("banking",)]
    assert sql(database_url, "SELECT version_num FROM alembic_version") == [(theirs,)]
