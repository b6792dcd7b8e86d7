"""How much of each budget is used."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from msgspec.structs import astuple

from prudent.store.backends.session import Lookup, Query, Session
from prudent.store.clauses import same
from prudent.store.rows import Bucket, BucketKey
from prudent.store.tables import budgets

_b = budgets.c
_of_budget = same(budgets, "game_id", "name")
_now = sa.bindparam("now", type_=sa.BigInteger)
# What is still used, or below zero once it is full.
_owed = _b.used - sa.bindparam("rate", type_=sa.Double) * (_now - _b.updated_at)

_BY_KEY = Lookup(budgets, ("game_id", "name", "value"))
_EMPTIEST = Query(sa.select(budgets).where(*_of_budget).order_by(_owed.desc()).limit(1), scan=True)
_BRING_FORWARD = Query(budgets.update().where(*_of_budget).values(used=_owed, updated_at=_now), scan=True)
_DROP_FULL = Query(budgets.delete().where(*_of_budget, _owed <= 0), scan=True)
_FILL_ALL = Query(budgets.delete().where(*_of_budget), scan=True)
_FILL_ONE = Query(budgets.delete().where(*_of_budget, *same(budgets, "value")))


async def find(session: Session, keys: Sequence[BucketKey]) -> list[Bucket]:
    return [Bucket(*row) for row in await session.find(_BY_KEY, keys)]


async def lock(session: Session, keys: Iterable[BucketKey]) -> list[Bucket]:
    """Hold them, in key order to avoid deadlocks."""
    return [Bucket(*row) for row in await session.lock(_BY_KEY, sorted(keys), astuple(Bucket(0, "", ""))[3:])]


async def emptiest(session: Session, game_id: int, name: str, rate: float, now: int) -> Bucket | None:
    rows = await session.fetch(_EMPTIEST, the_game_id=game_id, the_name=name, rate=rate, now=now)
    return Bucket(*rows[0]) if rows else None


def put(session: Session, changed: Iterable[Bucket]) -> None:
    session.insert(budgets, sorted(map(astuple, changed)), updating=("used", "updated_at", "emptied"))


def drop_full(session: Session, game_id: int, name: str, rate: float, now: int) -> None:
    session.run(_DROP_FULL, the_game_id=game_id, the_name=name, rate=rate, now=now)


def bring_forward(session: Session, game_id: int, name: str, rate: float, now: int) -> None:
    """Book the refill so far, before its rate changes."""
    drop_full(session, game_id, name, rate, now)
    session.run(_BRING_FORWARD, the_game_id=game_id, the_name=name, rate=rate, now=now)


def fill(session: Session, game_id: int, name: str, value: str | None = None) -> None:
    """For one value, or for all."""
    if value is None:
        session.run(_FILL_ALL, the_game_id=game_id, the_name=name)
    else:
        session.run(_FILL_ONE, the_game_id=game_id, the_name=name, the_value=value)
