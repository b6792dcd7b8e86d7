"""A whole simulation: find the game, play, check, and report."""

import asyncio
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import chain
from time import perf_counter

import numpy as np

from prudent.client import Client
from prudent.core.game import BANKING
from prudent.core.limits import shortfall
from prudent.core.scorer import Scorer
from prudent.errors import AccessError, ConflictError, InvalidError, NotFoundError
from prudent.lab import populations
from prudent.schemas.replies import Recommendation, StoredGame
from prudent.simulator.checks import mismatch, overdrafts
from prudent.simulator.plan import OWN_GAME, Plan
from prudent.simulator.play import Account, Play
from prudent.simulator.traffic import Traffic

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop

CHECK_BATCH = 1000
Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]


@dataclass
class Route:
    requests: int
    p50_ms: float
    p95_ms: float
    p99_ms: float


@dataclass
class Report:
    game: str
    user_prefix: str
    requests: int
    """Those that succeeded."""
    seconds: float
    requests_per_second: float
    routes: dict[str, Route]
    errors: int
    """Attempts that failed, each of which was sent again."""
    error_causes: dict[str, int]
    mismatches: int
    """Ids for which the service and the local replay differ, and budgets that did not hold."""
    mismatch_examples: list[str]
    payoff: float
    """A user's mean total."""
    worst_payoff: float
    ids: int
    """More than the users, if they change ids."""
    shortfall: float
    """What the ids that ended below zero took, together. A budget bounds it."""
    offers: dict[str, int]
    no_offer: int


def simulate(plan: Plan, url: str, api_key: str, progress: Progress) -> Report:
    with Client(url, api_key=api_key) as client:
        game = find_game(client, plan.game)
        plan, scorer = plan.fitted_to(game), Scorer(game)
        arms = {"trial": Scorer(game.trial_arm())} if game.trial else {}
        if any(scorer.responses.find(response) is None for response in populations.RESPONSES):
            detail = f"Simulated users respond {', '.join(populations.RESPONSES)}, but {plan.game} has "
            raise InvalidError("unknown_response", detail + ", ".join(game.responses))
        users = populations.draw(plan.population, plan.users, plan.rounds, plan.seed).facing(game.payoffs)
        play = Play(plan, game, users)

        async def timed(advance: Callable[[float], None]) -> tuple[Traffic, float]:
            traffic = Traffic(f"{url.rstrip('/')}/v1/games/{plan.game}", api_key, plan.rate)
            await play.run(traffic, advance)
            return traffic, perf_counter() - traffic.started

        with (
            progress("Playing", plan.users * plan.steps) as advance,
            asyncio.Runner(loop_factory=new_event_loop) as runner,
        ):
            traffic, seconds = runner.run(timed(advance))

        accounts = list(chain.from_iterable(play.accounts))
        balances, mismatches = [0.0] * plan.users, []
        shortfalls: defaultdict[int, float] = defaultdict(float)
        with progress("Checking", len(accounts)) as advance:
            for account, stored in zip(accounts, _stored_results(client, plan.game, accounts), strict=True):
                if stored.revision != game.revision:
                    raise ConflictError(
                        "game_changed", "The game changed during the run, so it cannot be checked"
                    )
                balances[account.user] += stored.balance
                shortfalls[account.user] += shortfall(stored.balance, stored.exposure)
                if difference := mismatch(plan, arms.get(stored.arm or "", scorer), users, account, stored):
                    mismatches.append(f"{stored.user_id}: {difference}")
                advance(1)
        mismatches[:0] = overdrafts(game, shortfalls, seconds)

    routes = {
        route: Route(len(times), *(1000 * np.percentile(times, [50, 95, 99])).tolist())
        for route, times in traffic.latencies.items()
    }
    requests = sum(route.requests for route in routes.values())
    offers = Counter(chain.from_iterable(account.offers for account in accounts))
    return Report(
        game=plan.game,
        user_prefix=plan.prefix,
        requests=requests,
        seconds=seconds,
        requests_per_second=requests / seconds,
        routes=routes,
        errors=traffic.errors.total(),
        error_causes=dict(traffic.errors.most_common()),
        mismatches=len(mismatches),
        mismatch_examples=mismatches[:5],
        payoff=sum(balances) / plan.users,
        worst_payoff=min(balances),
        ids=len(accounts),
        shortfall=sum(shortfalls.values()),
        offers={offer: offers[offer] for offer in game.offers},
        no_offer=offers[None],
    )


def find_game(client: Client, name: str) -> StoredGame:
    """Reads before it creates, so that an app key is enough once the game exists."""
    try:
        return client.get_game(name)
    except NotFoundError:
        if name != OWN_GAME:
            raise
    try:
        with suppress(ConflictError):  # another run got there first
            client.put_game(name, BANKING, if_revision=0)
    except AccessError as error:
        raise AccessError(
            error.code, f"The first run creates the game {name}, which takes an admin key"
        ) from None
    return client.get_game(name)


def _stored_results(client: Client, game: str, accounts: list[Account]) -> Iterator[Recommendation]:
    for first in range(0, len(accounts), CHECK_BATCH):
        yield from client.recommend_many(
            game, (a.user_id for a in accounts[first : first + CHECK_BATCH])
        ).items
