"""Every game's money at a glance, for the metrics."""

from typing import NamedTuple

from prudent.schemas.replies import BudgetLevel
from prudent.scoring.engine.catalog import Catalog
from prudent.scoring.reads import limits
from prudent.store import totals
from prudent.store.backends.session import Session
from prudent.store.rows import Totals


class Standing(NamedTuple):
    totals: Totals  # of all time
    budgets: list[BudgetLevel]


async def standings(session: Session, catalog: Catalog) -> dict[str, Standing]:
    games, sums = await catalog.current(session), await totals.by_game(session)
    return {
        name: Standing(sums.get(game.id, Totals()), (await limits.levels(session, game)).items)
        for name, game in sorted(games.items())
    }
