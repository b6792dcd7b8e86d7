"""A transaction's dealings with the budgets.

Budgets are shared between users, so their rows are held as late and as seldom as can be. Draws are only
noted until the end, unless a decision finds a budget running low. If others have meanwhile taken what a
decision counted on, the transaction starts again.
"""

import math
from collections.abc import Callable, Iterable

import orjson

from prudent.core.features import Values
from prudent.core.game import Budget
from prudent.core.limits import refilled, shortfall
from prudent.scoring.engine import presenting
from prudent.scoring.engine.live import LiveGame
from prudent.store import budgets, events
from prudent.store.backends.session import Session, TransientError
from prudent.store.rows import Bucket, BucketKey, EventRow, Profile

# A decision that would leave this share of a budget need not hold it.
ROOM = 0.25
# A user's older draws are forgotten, and so never given back.
DRAWS_KEPT = 256


def _neat(amount: float) -> float:
    """To nine decimals, so that what is given back cancels what was drawn."""
    return round(amount * 1e9) / 1e9 if -1e6 < amount < 1e6 else round(amount, 9)


def left(budget: Budget, bucket: Bucket | None, now: int) -> float:
    """Below zero if outcomes have overdrawn it."""
    return _neat(budget.amount - (0.0 if bucket is None else _used(budget, bucket, now)))


def _used(budget: Budget, bucket: Bucket, now: int) -> float:
    if bucket.updated_at >= now or not bucket.used:
        return bucket.used
    return refilled(bucket.used, budget.rate, float(now - bucket.updated_at))


def draws_of(game: LiveGame, profile: Profile) -> dict[BucketKey, float]:
    """What a user has drawn and not given back, on budgets that still exist."""
    return {
        (game.id, name, value): amount
        for name, since, value, amount in (orjson.loads(profile.draws) if profile.draws else ())
        if game.budgets_since.get(name) == since
    }


class Purse:
    def __init__(self, session: Session, games: dict[int, LiveGame]) -> None:
        self._session = session
        self._games = games
        self._buckets: dict[BucketKey, Bucket] = {}
        # Each change, and whether it counted on room.
        self._moves: dict[BucketKey, list[tuple[float, bool]]] = {}
        self._refused: dict[BucketKey, str | None] = {}  # with the actor
        self._looked = False
        self.held = False  # from the start, where no other transaction can run beside this one
        self.sent: list[BucketKey] = []  # named by the features that the writes bring

    def follow(
        self,
        game: LiveGame,
        profile: Profile,
        before: tuple[float, float],
        features: str | None,
        now: int,
        *,
        decided: bool,
    ) -> None:
        """Draw or give back as much as the user's shortfall has moved since this balance and exposure."""
        owed = shortfall(profile.balance, profile.exposure)
        rise = _neat(_neat(owed) - _neat(shortfall(*before)))
        if not rise or (rise < 0 and not profile.draws):
            return
        draws, own = draws_of(game, profile), game.buckets(presenting.features(features))
        changes = dict.fromkeys(own, rise)
        if rise < 0:
            changes, due = {}, dict.fromkeys(game.budgets, -rise if owed else math.inf)
            for key in sorted(draws, key=lambda key: key not in own):
                if back := min(draws[key], due[key[1]]):
                    changes[key], due[key[1]] = -back, _neat(due[key[1]] - back)
        for key, change in changes.items():
            if amount := _neat(draws.pop(key, 0.0) + change):
                draws[key] = amount
            self._moves.setdefault(key, []).append((change, decided and change > 0 and not self.held))
            if key in self._buckets:
                self._move(self._buckets[key], change, now)
        kept = [[name, game.budgets_since[name], value, n] for (_, name, value), n in draws.items()]
        profile.draws = orjson.dumps(kept[-DRAWS_KEPT:]).decode() if kept else None

    async def levels(self, game: LiveGame, features: Values | None, now: int) -> dict[str, float]:
        """What is left in each budget that applies."""
        found = {}
        for key in (keys := game.buckets(features)):
            if key not in self._buckets:
                await self._load(keys, now, hold=False)
            found[key[1]] = left(game.budgets[key[1]], self._buckets[key], now)
        return found

    async def levels_to_draw_on(
        self,
        game: LiveGame,
        features: Values | None,
        now: int,
        most: float,
        foreseen: Callable[[], Iterable[BucketKey]],
    ) -> dict[str, float]:
        """The same for a decision. `foreseen` gives every other bucket that the transaction may touch."""
        if not self._looked:
            self._looked = True
            await self._load(self.sent, now, hold=False)
        levels = await self.levels(game, features, now)
        if self.held or all(rest - most >= ROOM * game.budgets[name].amount for name, rest in levels.items()):
            return levels
        await self._load([*self.sent, *foreseen()], now, hold=True)  # together, to take them in one order
        return await self.levels(game, features, now)

    def note_refusal(self, game: LiveGame, name: str, features: Values | None, actor: str | None) -> None:
        self._refused |= {key: actor for key in game.buckets(features) if key[1] == name}

    async def store(self, now: int) -> list[EventRow]:
        """Returns an event for each budget that has just run out."""
        touched = self._moves.keys() | self._refused.keys()
        if not touched:
            return []
        await self._load(touched, now, hold=True)
        news, changed = [], []
        for key in sorted(touched):
            game, bucket = self._games[key[0]], self._buckets[key]
            budget, was_empty = game.budgets[key[1]], bool(bucket.emptied)
            rest = left(budget, bucket, now)
            # It counts as empty until half is back, so that a trickle of refill makes no stream of events.
            bucket.emptied = rest <= budget.amount / 2 and (was_empty or rest <= 0 or key in self._refused)
            if bucket.emptied and not was_empty:
                details = {"budget": key[1], "amount": budget.amount, "left": max(0.0, rest)}
                news.append(events.draft("budget_empty", game.name, self._refused.get(key), None, **details))
            if key in self._moves or bucket.emptied != was_empty:
                changed.append(bucket)
        budgets.put(self._session, changed)
        return news

    async def _load(self, keys: Iterable[BucketKey], now: int, *, hold: bool) -> None:
        if hold and not self.held:
            self.held, self._buckets, keys = True, {}, [*keys, *self._moves]
        missing = {key: Bucket(*key) for key in keys if key not in self._buckets}
        if not missing:
            return
        for bucket in await (budgets.lock if self.held else budgets.find)(self._session, list(missing)):
            missing[bucket.game_id, bucket.name, bucket.value] = bucket
        for key, bucket in missing.items():
            for change, counted_on_room in self._moves.get(key, ()):
                self._move(bucket, change, now)
                if counted_on_room and bucket.used > self._games[key[0]].budgets[key[1]].amount:
                    raise TransientError(
                        "overloaded", "Other decisions drew on the budget at the same moment"
                    )
        self._buckets |= missing

    def _move(self, bucket: Bucket, change: float, now: int) -> None:
        used = _used(self._games[bucket.game_id].budgets[bucket.name], bucket, now)
        # Another replica's clock may be ahead, and no stretch of time may refill twice.
        bucket.used, bucket.updated_at = max(0.0, _neat(used + change)), max(now, bucket.updated_at)
