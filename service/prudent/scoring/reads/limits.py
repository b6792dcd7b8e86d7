"""A game's budgets and overrides, as they stand."""

from prudent.schemas.replies import BudgetLevel, Override, Page
from prudent.schemas.requests import Paging
from prudent.scoring.engine import presenting, purse
from prudent.scoring.engine.live import LiveGame
from prudent.scoring.reads import cursors
from prudent.store import budgets, profiles
from prudent.store.backends.session import Session
from prudent.store.rows import clock


def hashed(game: LiveGame, name: str, value: str) -> str:
    """How the rows of a budget with `by` name a value that came as text."""
    values = game.features.check({game.budgets[name].by or "": value}, as_text=True)
    return next(value for _, budget, value in game.buckets(values) if budget == name)


async def level(session: Session, game: LiveGame, name: str, value: str | None = None) -> BudgetLevel:
    budget, now = game.budgets[name], clock()
    if budget.by is None or value is None:
        bucket = await budgets.emptiest(session, game.id, name, budget.rate, now)
    else:
        bucket = next(iter(await budgets.find(session, [(game.id, name, hashed(game, name, value))])), None)
    left = purse.left(budget, bucket, now)
    return BudgetLevel(name, budget.amount, max(0.0, left), max(0.0, -left), budget.refill_days, budget.by)


async def levels(session: Session, game: LiveGame, value: str | None = None) -> Page[BudgetLevel]:
    return Page([await level(session, game, name, value) for name in sorted(game.budgets)], None)


async def overrides(session: Session, game: LiveGame, paging: Paging) -> Page[Override]:
    [after] = cursors.decode(paging.cursor, "overrides", [""])
    limit = cursors.fitting(paging.limit, 1000 + game.reply_bytes // 2)
    rows = await profiles.overrides(session, game.id, after, limit + 1)
    return await cursors.page(
        rows, limit, "overrides", lambda row: row[:1], lambda row: presenting.override(*row)
    )
