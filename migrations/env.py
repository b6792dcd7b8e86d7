"""Runs on the locked connection that `prudent.store.schema` hands over."""

from alembic import context

from prudent.store.schema import VERSION_TABLE
from prudent.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, version_table=VERSION_TABLE
)
context.run_migrations()
