"""The whole log, or a sample of its users, by columns."""

from collections import deque
from collections.abc import AsyncIterator
from hashlib import blake2b
from typing import Any, NamedTuple

import orjson

from prudent.core.fields import NEVER
from prudent.schemas.bulk_log import LogBlock, LogPage, LogQuery
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import cursors
from prudent.store import bulk_log
from prudent.store.backends.session import Row, Session
from prudent.store.rows import START, UNKNOWN

# Rows read and encoded at a time, in about a millisecond. Other requests run in between.
STEP = 300
FEWEST_SAMPLED = 200  # users, however long their logs are
ROW_BYTES = 200


class _Place(NamedTuple):
    """What a cursor holds: the last row that was sent and, for a sample, how it is drawn."""

    user_id: str = ""
    observed_at: int = START[0]
    arrival: int = START[1]
    left: int = 0  # rows still to take of this user's long log
    share: float = 1.0
    longest: int = 0  # 0 takes every row of every user
    observations: int = 0
    users: int = 0

    def at(self, user_id: str, observed_at: int, arrival: int) -> _Place:
        return self._replace(user_id=user_id, observed_at=observed_at, arrival=arrival)


Steps = AsyncIterator[tuple[list[Row], _Place]]


async def page(session: Session, game: LiveGame, query: LogQuery) -> LogPage:
    place = _Place(*cursors.decode(query.cursor, "columns", _Place()))
    if query.sample and not query.cursor:
        place = await _plan_sample(session, game.id, query.sample)
    observations, users = (place.observations, place.users) if query.sample else (None, None)
    room, blocks = cursors.fitting(query.limit, ROW_BYTES + game.feature_bytes), []
    steps = (_sampled if place.longest > 0 else _whole)(session, game.id, place, min(STEP, room))
    async for rows, after in steps:
        if counted := [row for row in rows if not row[3]]:
            blocks.append(_block(counted))
        if (room := room - max(len(rows), STEP // 10)) <= 0:  # passing over users takes time too
            return LogPage(blocks, observations, users, cursors.encode("columns", after))
    return LogPage(blocks, observations, users, None)


async def _plan_sample(session: Session, game_id: int, wanted: int) -> _Place:
    users, observations = await bulk_log.size(session, game_id)
    if observations <= wanted:
        return _Place(observations=observations, users=users)
    longest = max(1, wanted // min(users, FEWEST_SAMPLED))
    _, rows = await bulk_log.size(session, game_id, longest)
    return _Place(share=wanted / rows, longest=longest, observations=observations, users=users)


async def _whole(session: Session, game_id: int, place: _Place, step: int) -> Steps:
    while rows := await bulk_log.of_game(session, game_id, place.user_id, place[1:3], step):
        place = place.at(*rows[-1][:3])
        yield rows, place
        if len(rows) < step:
            return


async def _sampled(session: Session, game_id: int, place: _Place, step: int) -> Steps:
    """Only the logs of the users who are drawn are read."""
    coming: deque[tuple[str, int]] = deque()
    while True:
        if place.left > 0:
            asked = min(step, place.left)
            rows = await bulk_log.of_user(session, (game_id, place.user_id), place[1:3], asked)
            place = place.at(*rows[-1][:3]) if rows else place
            place = place._replace(left=place.left - asked if len(rows) == asked else 0)
        else:
            coming = coming or deque(await bulk_log.lengths(session, game_id, place.user_id, STEP))
            if not coming:
                return
            short, size, left = [], 0, 0
            while coming and size < step and not left:
                user_id, length = coming.popleft()
                if not _is_drawn(user_id, place.share):
                    continue
                if length > min(step, place.longest):
                    left = place.longest
                else:
                    short.append((game_id, user_id))
                    size += length
            rows, place = (
                await bulk_log.of_users(session, short),
                place.at(user_id, *START)._replace(left=left),
            )
        yield rows, place


def _is_drawn(user_id: str, share: float) -> bool:
    return int.from_bytes(blake2b(user_id.encode(), digest_size=8).digest()) < share * 2**64


def _block(rows: list[Row]) -> Any:
    """Encoded here, so that the reply of a whole page is only a joining of bytes."""
    columns: dict[str, Any] = dict(zip(bulk_log.COLUMNS, zip(*rows, strict=True), strict=True))
    del columns["arrival"], columns["void"]
    if None in columns["offer"]:
        pairs = zip(columns["offer"], columns["payoff"], strict=True)
        columns["payoff"] = [None if offer is None and not payoff else payoff for offer, payoff in pairs]
    if NEVER in columns["offered_at"]:
        pairs = zip(columns["offered_at"], columns["observed_at"], strict=True)
        columns["offered_at"] = [observed if offered == NEVER else offered for offered, observed in pairs]
    columns["probability"] = [None if chance == UNKNOWN else chance for chance in columns["probability"]]
    columns["features"] = [text and orjson.Fragment(text) for text in columns["features"]]
    return orjson.Fragment(orjson.dumps(LogBlock(**columns)))
