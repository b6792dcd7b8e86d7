"""How Citus spreads users over its nodes."""

import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import sqlalchemy as sa

from prudent.store.tables import PER_USER

# Unless the server has a setting. Users on one shard share a statement, so fewer shards are faster.
SHARDS_A_NODE = 4
_WORD = 0xFFFFFFFF


class Shards:
    """Which shard and node hold a user. A copy that is out of date costs speed, and never a wrong result."""

    def __init__(self, rows: Sequence[tuple[int, int, int]]) -> None:
        """Each row has a shard's least hash, its number and its node's."""
        self._starts, self._numbers, self._nodes = zip(*sorted(rows), strict=True)

    def number_of(self, user_id: str) -> int:
        return int(self._numbers[bisect_right(self._starts, hash_text(user_id)) - 1])

    def node_of(self, user_id: str) -> int:
        return int(self._nodes[bisect_right(self._starts, hash_text(user_id)) - 1])


@lru_cache(maxsize=2**15)
def hash_text(text: str) -> int:
    """PostgreSQL's `hashtext`, which is Jenkins's lookup3. Asking the server would take a round trip.

    >>> hash_text("alice")
    791529341
    """
    data = text.encode()
    whole = len(data) // 12 * 12
    rest = data[whole:].ljust(11, b"\0")
    x = y = z = 0x9E3779B9 + len(data) + 3923095
    for i, j, k in struct.iter_unpack("<3I", data[:whole]):
        x, y, z = x + i, y + j, z + k
        for bits in (4, 6, 8, 16, 19, 4):
            x, y, z = y, z + y, (x - z) ^ _rotated(z, bits)
    i, j, k = struct.unpack("<3I", rest[:8] + b"\0" + rest[8:])
    x, y, z = z + k, x + i, y + j
    for bits in (14, 11, 25, 16, 4, 14, 24):
        x, y, z = y, z, (x ^ z) - _rotated(z, bits)
    return int((z & _WORD) ^ 2**31) - 2**31


def _rotated(word: int, bits: int) -> int:
    word &= _WORD
    return (word << bits | word >> 32 - bits) & _WORD


def is_sharded(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql" and "profiles" in _known_tables(connection)


def distribute(connection: sa.Connection) -> None:
    """Shard the per-user tables that are not yet, together. The others stay on the coordinator."""
    connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS citus")
    done = _known_tables(connection)
    if "profiles" not in done:
        connection.exec_driver_sql(
            f"SELECT set_config(name, ({SHARDS_A_NODE} * greatest(1, nodes))::text, true)"
            " FROM pg_settings, (SELECT count(*) AS nodes FROM pg_dist_node WHERE shouldhaveshards) AS n"
            " WHERE name = 'citus.shard_count' AND source = 'default'"
        )
        connection.exec_driver_sql("SELECT create_distributed_table('profiles', 'user_id')")
    for table in PER_USER:
        if table.name not in {*done, "profiles"}:
            connection.exec_driver_sql(
                f"SELECT create_distributed_table('{table.name}', 'user_id', colocate_with => 'profiles')"
            )


def _known_tables(connection: sa.Connection) -> set[str]:
    if not connection.exec_driver_sql("SELECT to_regclass('pg_dist_partition')").scalar():
        return set()
    return set(connection.exec_driver_sql("SELECT logicalrelid::text FROM pg_dist_partition").scalars())
