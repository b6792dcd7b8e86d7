"""Users asking for offers and responding to them, over HTTP."""

import asyncio
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlencode

from prudent.core.game import Game
from prudent.errors import PrudentError
from prudent.lab.populations import Users
from prudent.simulator.features import features_of
from prudent.simulator.plan import Plan
from prudent.simulator.traffic import Traffic


class Told(NamedTuple):
    """What only the service can know of a decision."""

    decided_at: str
    probability: float
    unaffordable: tuple[str, ...]
    """The offers that a budget withheld."""


@dataclass(slots=True)
class Account:
    """One id of a user's, and what it was given in each round from `since`."""

    user: int
    user_id: str
    since: int = 0
    offers: list[str | None] = field(default_factory=list)
    told: list[Told] = field(default_factory=list)


class Play:
    """One run. Users take turns, so the load is spread over all of them from start to end."""

    def __init__(self, plan: Plan, game: Game, users: Users) -> None:
        self.accounts = [[Account(user, plan.user_id(user))] for user in range(plan.users)]
        """By user, oldest first."""
        self._plan = plan
        self._game = game
        self._users = users
        self._waiting = deque((user, 0) for user in range(plan.users))
        self._steps_done = 0

    async def run(self, traffic: Traffic, advance: Callable[[float], None]) -> None:
        progress = asyncio.create_task(self._show_progress(advance))
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._plan.concurrency, self._plan.users)):
                    group.create_task(self._take_turns(traffic))
        except* PrudentError as failures:
            raise failures.exceptions[0] from None
        finally:
            progress.cancel()
            traffic.close()

    async def _take_turns(self, traffic: Traffic) -> None:
        rounds, lag, steps = self._plan.rounds, self._plan.lag, self._plan.steps
        while self._waiting:
            user, step = self._waiting.popleft()
            if step < rounds:
                await self._ask(traffic, user, step)
            if step >= lag:
                await self._report(traffic, user, step - lag)
            if step + 1 < steps:
                self._waiting.append((user, step + 1))
            self._steps_done += 1

    async def _ask(self, traffic: Traffic, user: int, round_: int) -> None:
        plan, users, account = self._plan, self._users, self.accounts[user][-1]
        features = features_of(plan, self._game, users, user, round_)
        if plan.delay is None:
            query = urlencode({f"features[{name}]": v for name, v in features.items()}) if features else ""
            offer = (await traffic.send("GET", account.user_id, "recommendation", query=query))["offer"]
        else:
            body = {"id": str(round_), "features": features}
            reply = await traffic.send("POST", account.user_id, "decisions", body)
            decision, limits = reply["decision"], reply["recommendation"]["withheld_by"]
            unaffordable = tuple(name for name, limit in limits.items() if limit != "loss_limit")
            account.told.append(Told(decision["decided_at"], decision["probability"], unaffordable))
            offer = decision["offer"]
        account.offers.append(offer and sys.intern(offer))
        next_round = round_ + 1
        if users.changes_id and offer and users.tempts(offer, user) and next_round < plan.rounds:
            self.accounts[user].append(Account(user, plan.user_id(user, next_round), next_round))

    async def _report(self, traffic: Traffic, user: int, round_: int) -> None:
        account = next(own for own in reversed(self.accounts[user]) if own.since <= round_)
        if offer := account.offers[round_ - account.since]:
            response = self._users.respond(user, round_, offer)
            body: dict[str, Any] = {"id": str(round_), "offer": offer, "response": response}
            if self._plan.delay is None and self._game.features:
                body["features"] = features_of(self._plan, self._game, self._users, user, round_)
            await traffic.send("POST", account.user_id, "observations", body)

    async def _show_progress(self, advance: Callable[[float], None]) -> None:
        while True:
            shown = self._steps_done
            await asyncio.sleep(0.2)
            advance(self._steps_done - shown)
