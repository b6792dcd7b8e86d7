"""What is particular to Citus."""

import sqlalchemy as sa

from prudent.store.tables import PER_USER


def is_sharded(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql" and "profiles" in _known_tables(connection)


def distribute(connection: sa.Connection) -> None:
    """Shard the per-user tables by user, together. Tables that are already sharded stay as they are."""
    connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS citus")
    done = _known_tables(connection)
    for table in PER_USER:
        if table.name not in done:
            connection.exec_driver_sql(f"SELECT create_distributed_table('{table.name}', 'user_id')")


def _known_tables(connection: sa.Connection) -> set[str]:
    if not connection.exec_driver_sql("SELECT to_regclass('pg_dist_partition')").scalar():
        return set()
    return set(connection.exec_driver_sql("SELECT logicalrelid::text FROM pg_dist_partition").scalars())
