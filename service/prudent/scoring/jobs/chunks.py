"""How much one step of a job takes on, so that no transaction holds up live writes for long."""

from collections.abc import Sequence

from prudent.scoring.engine.live import LiveGame

CHUNK_USERS = 500
CHUNK_ROWS = 2500
SIDE_BY_SIDE = 3  # chunks, so that the database works on one while another is folded


def users_at_once(game: LiveGame) -> int:
    return max(1, CHUNK_USERS // game.weight)


def first_chunk(users: Sequence[tuple[str, int]], weight: int = 1) -> list[str]:
    """The first few of (user id, number of rows)."""
    chunk, size = [], 0
    for user_id, rows in users:
        chunk.append(user_id)
        if (size := size + rows * weight) >= CHUNK_ROWS:
            break
    return chunk
