"""A connection to a Citus coordinator, which makes a remote task of each shard that a statement may touch."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, count
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from prudent.store.backends.pipeline import Pipeline
from prudent.store.backends.postgres_session import PostgresSession
from prudent.store.backends.session import Lookup, Query, Row, Statement
from prudent.store.backends.shards import Shards
from prudent.store.tables import PER_USER

SHARDS = Statement(
    "SELECT shardminvalue::int, shardid, groupid FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)"
    " WHERE logicalrelid = to_regclass('profiles') AND shardminvalue IS NOT NULL"
)
KEYS_AT_ONCE = 64
# Citus commits one shard's changes in a single phase, apart from those to the coordinator's own tables, so
# a crash could keep a decision and lose its draw on a budget. Any copy into shards makes it use two.
TWO_PHASES = Statement("INSERT INTO profiles SELECT * FROM json_populate_recordset(NULL::profiles, '[]')")


class CitusSession(PostgresSession):
    def __init__(self, pipeline: Pipeline, timeout: float, shards: Shards) -> None:
        super().__init__(pipeline, timeout)
        self._shards = shards

    @staticmethod
    def lookup_settings(timeout: float) -> list[str]:
        return [
            # One connection to each node: more cost a process each, and would each have their own snapshot.
            "citus.max_adaptive_executor_pool_size = 1",
            f"citus.node_connection_timeout = {max(10, int(timeout * 500))}",
        ]

    @classmethod
    def snapshot_settings(cls, timeout: float) -> list[str]:
        return cls.lookup_settings(timeout)

    @classmethod
    def write_settings(cls, timeout: float) -> list[str]:
        return [
            *cls.lookup_settings(timeout),
            "citus.propagate_set_commands = 'local'",
            *super().write_settings(timeout),
            "synchronous_commit = on",  # a node's own setting cannot be seen from here
        ]

    async def begin_write(self, *, alone: bool) -> None:
        await super().begin_write(alone=alone)
        await self._send([TWO_PHASES])

    async def find(self, lookup: Lookup, keys: Sequence[Row], then: Query | None = None) -> list[Row]:
        """Citus leaves out shards only for a list of user ids, so this asks by column, and sifts the rows."""
        if lookup.table not in PER_USER:
            return await super().find(lookup, keys, then)
        ordered, rows, width = self.in_lock_order(lookup.table, keys), [], len(lookup.by)
        for start in range(0, len(keys), KEYS_AT_ONCE):
            wanted = set(ordered[start : start + KEYS_AT_ONCE])
            lists = [set(column) for column in zip(*wanted, strict=True)]
            statement = Statement(_find(lookup, tuple(map(len, lists))), list(chain(*lists)))
            rows += [row[width:] for row in await self._ask([statement]) if row[:width] in wanted]
        return rows + await super().find(lookup, (), then)

    async def lock(self, lookup: Lookup, keys: Sequence[Row], blank: Row) -> list[Row]:
        return await super().lock(lookup, self.in_lock_order(lookup.table, keys), blank)

    def insert(self, table: sa.Table, rows: Sequence[Row], **on_conflict: Any) -> None:
        super().insert(table, self.in_lock_order(table, rows), **on_conflict)

    def in_lock_order(self, table: sa.Table, rows: Sequence[Row]) -> Sequence[Row]:
        """Citus runs a statement's shards in order."""
        if table not in PER_USER:
            return rows
        user_id = itemgetter(table.columns.keys().index("user_id"))
        return sorted(rows, key=lambda row: self._shards.number_of(user_id(row)))


@lru_cache(maxsize=1024)
def _find(lookup: Lookup, sizes: tuple[int, ...]) -> str:
    numbers = count(1)
    matches = " AND ".join(
        f"{name} IN ({', '.join(f'${next(numbers)}' for _ in range(size))})"
        for name, size in zip(lookup.by, sizes, strict=True)
    )
    columns = ", ".join([*lookup.by, *(lookup.columns or lookup.table.columns.keys())])
    return f"SELECT {columns} FROM {lookup.table.name} AS t WHERE {matches} AND {lookup.where}{lookup.order}"
