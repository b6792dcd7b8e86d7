"""Merging the stripes of past days' totals, which few writes touch any more, so that reports read less."""

import asyncio
from functools import partial

from prudent.core.fields import DAY
from prudent.store import totals
from prudent.store.backends.database import Database

# Other writes wait for each step, and have the pause to themselves.
ROWS_AT_ONCE = 1000
PAUSE_SECONDS = 0.02


async def compact(database: Database, game_id: int, now: int) -> None:
    days = await database.read(partial(totals.striped_days, game_id=game_id, last=now // DAY - 1))
    step: list[int] = []
    rows = 0
    for day, count in days:
        step.append(day)
        rows += count
        if rows >= ROWS_AT_ONCE or day == days[-1][0]:
            merge = partial(totals.merge_stripes, game_id=game_id, first=step[0], last=day)
            await database.write(merge, alone=True)
            await asyncio.sleep(PAUSE_SECONDS)
            step, rows = [], 0
