"""All that a game's first page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prudent.console import earnings, game_summary
from prudent.console.earnings import Earnings
from prudent.console.game_summary import LISTED, Listed
from prudent.console.paging import Paged
from prudent.schemas.audit import Event
from prudent.schemas.business import TrialResult
from prudent.schemas.replies import BudgetLevel, Decision
from prudent.scoring.engine import presenting
from prudent.scoring.engine.folds import Folds
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import events, limits, trials
from prudent.store import decisions, overdue, population
from prudent.store.backends.session import Session
from prudent.store.population import Ranking
from prudent.store.rows import RowKey, clock

SHORTLISTS: tuple[Ranking, ...] = ("least-trusted", "largest-losses", "held")
SHORTLISTED = 6
LOW = 0.2  # of a budget


class Survey(NamedTuple):
    """What takes a scan of a game. It lists keys, some spare, so that it can be kept while users change."""

    shortlists: dict[Ranking, list[str]]
    trial: TrialResult | None
    overdue_total: tuple[int, float]
    overdue: list[RowKey]


@dataclass
class Overview:
    game: LiveGame
    earnings: Earnings
    budgets: list[BudgetLevel]
    events: list[Event]
    shortlists: dict[Ranking, list[Listed]]
    overdue: list[Decision]

    @property
    def low_budgets(self) -> list[BudgetLevel]:
        return [budget for budget in self.budgets if budget.left <= LOW * budget.amount]


async def survey(session: Session, game: LiveGame, folds: Folds) -> Survey:
    return Survey(
        {name: await population.ranked(session, game.id, name, 0, 2 * SHORTLISTED) for name in SHORTLISTS},
        await trials.result(session, game) if game.rules.trial else None,
        await overdue.total(session, game.id),
        await overdue.largest(session, game.id, 0, 2 * SHORTLISTED),
    )


async def read(
    session: Session, game: LiveGame, surveyed: Survey, days: int | None, folds: Folds
) -> Overview:
    return Overview(
        game,
        await earnings.read(session, game, days),
        (await limits.levels(session, game)).items,
        (await events.latest(session, game, SHORTLISTED)).items,
        {
            ranking: (await game_summary.look_up(session, game, ids, ranking, folds))[:SHORTLISTED]
            for ranking, ids in surveyed.shortlists.items()
        },
        (await _still_overdue(session, surveyed.overdue))[:SHORTLISTED],
    )


async def all_overdue(session: Session, game: LiveGame, number: int) -> tuple[Paged[Decision], float]:
    """With the most that they can lose together."""
    count, exposure = await overdue.total(session, game.id)
    page: Paged[Decision] = Paged.of_total(count, LISTED, number)
    keys = await overdue.largest(session, game.id, (page.number - 1) * LISTED, LISTED)
    page.items = await _still_overdue(session, keys)
    return page, exposure


async def _still_overdue(session: Session, keys: Sequence[RowKey]) -> list[Decision]:
    rows = {(row.game_id, row.user_id, row.id): row for row in await decisions.find(session, keys)}
    return [
        presenting.decision(rows[key], clock()) for key in keys if key in rows and rows[key].status == "held"
    ]
