"""The budgets' promise, under random mixes of every write from two replicas."""

import asyncio
from collections import Counter
from contextlib import suppress

import pytest

from prudent.core.fields import DAY
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.errors import ConflictError, NotFoundError
from prudent.schemas.requests import Correction, NewDecision, NewObservation, NewOverride
from prudent.scoring.reads.limits import levels
from prudent.scoring.service import Service
from prudent.settings import Settings
from tests.scoring.playing import play, recommend, trust

USERS = [f"u{n}" for n in range(12)]
CARDS = ["A", "B", "C", "D"]
TRUSTING = {
    "kind": "fixed",
    "confidence": 1,
    "prior": {"accept": 1, "cheat": 1e-9, "skip": 1e-9},
    "prior_strength": 1e9,
}


def game(**parts):
    return Game(payoffs=BANKING_PAYOFFS, model=TRUSTING, features={"card": "id"}, **parts)


async def left(service, name, value=None):
    page = await service.read(name, levels, value)
    return {level.name: level.left - level.overdrawn for level in page.items}


async def shortfalls(service, name):
    return {r.user_id: max(0, r.exposure - r.balance) for r in await recommend(service, name, USERS)}


async def tolerating(request):
    with suppress(ConflictError, NotFoundError):  # another write of the same moment got there first
        return await request


class Traffic:
    """Writes that keep to the promise's conditions, and with `unruly` also those that do not."""

    def __init__(self, replicas, name, rng, unruly):
        self.replicas, self.name, self.rng, self.unruly = replicas, name, rng, unruly
        self.asked = []

    def step(self):
        rng, name = self.rng, self.name
        service = rng.choice(self.replicas)
        action = rng.choices(
            ["decide", "retry", "settle", "void", "limit", "relabel"], [9, 2, 6, 2, 1, self.unruly]
        )[0]
        if action == "decide" or not self.asked:
            sent = NewDecision(
                id=len(self.asked), stake=rng.randrange(1, 150) / 107, features={"card": rng.choice(CARDS)}
            )
            self.asked.append((rng.choice(USERS), sent))
            return service.decide(name, *self.asked[-1])
        user_id, sent = rng.choice(self.asked[-25:])
        response = rng.choice(["cheat", "accept", "accept"])
        match action:
            case "retry":
                return service.decide(name, user_id, sent)
            case "void":
                return self.void_decision(service, user_id, sent.id)
            case "limit":
                return service.put_override(
                    name, user_id, NewOverride(loss_limit=rng.choice([50, "off"]), reason="r")
                )
            case "relabel":
                return service.correct(name, user_id, Correction(id=sent.id, response=response))
        return self.settle(service, user_id, sent, response)

    async def settle(self, service, user_id, sent, response):
        decided, _ = await service.decide(self.name, user_id, sent)
        if decided.decision.offer:
            await service.record(self.name, user_id, NewObservation(id=sent.id, response=response))

    async def void_decision(self, service, user_id, row_id):
        # Voiding a settled gain is a correction, so only ids that are never settled are made void.
        sent = NewDecision(id=f"void-{row_id}", features={"card": "A"})
        other = self.rng.choice(self.replicas)
        await asyncio.gather(
            other.decide(self.name, user_id, sent),
            service.correct(self.name, user_id, Correction(id=sent.id, void=True)),
        )

    async def burst(self):
        await asyncio.gather(*[tolerating(self.step()) for _ in range(self.rng.randrange(1, 16))])


@pytest.fixture
def with_replica(database_url):
    def run(scenario, seeds):
        async def both(service, name, rng):
            other = Service(Settings(database_url=database_url))
            try:
                await scenario([service, other], name, rng)
            finally:
                await other.close()

        play(database_url, both, seeds)

    return run


def test_shortfalls_rise_by_no_more_than_the_budget_and_its_refill(with_replica, clock):
    closest = []

    async def scenario(replicas, name, rng):
        service, traffic = replicas[0], Traffic(replicas, name, rng, unruly=0)
        days = rng.choice([None, 20])
        budgets = {"all": {"amount": 400, "refill_days": days}, "card": {"amount": 150, "by": "card"}}
        await service.put_game(name, game(budgets=budgets, decision_days=3))
        marks, erased = [(clock.now, 0.0)], 0.0
        for _ in range(30):
            await traffic.burst()
            clock.advance(rng.random())
            if rng.random() < 0.2:  # a change that keeps the budget
                budgets["card"]["amount"] += 10
                await rng.choice(replicas).put_game(name, game(budgets=budgets))
            if rng.random() < 0.2:  # an erased debt is still a loss
                erased += (await shortfalls(service, name))[user_id := rng.choice(USERS)]
                await service.erase(name, user_id, must_exist=False)
            owed = erased + sum((await shortfalls(service, name)).values())
            rises = [owed - then - (400 * (clock.now - at) / DAY / days if days else 0) for at, then in marks]
            assert max(rises) <= 400 + 1e-6
            closest.append(max(rises))
            marks.append((clock.now, owed))

    with_replica(scenario, seeds=4)
    assert max(closest) > 390


@pytest.mark.parametrize("on_lapse", ["hold", "release", {"book": "accept"}], ids=str)
def test_a_budget_is_down_by_exactly_what_users_owe(with_replica, clock, on_lapse):
    async def scenario(replicas, name, rng):
        service, traffic = replicas[0], Traffic(replicas, name, rng, unruly=3)
        budgets = {"all": {"amount": 900}, "card": {"amount": 300, "by": "card"}}
        await service.put_game(name, game(budgets=budgets, decision_days=2, on_lapse=on_lapse))
        for _ in range(20):
            await traffic.burst()
            clock.advance(rng.random())
            await asyncio.gather(*(replica.refresher.sweep() for replica in replicas))
            owed, used = sum((await shortfalls(service, name)).values()), Counter()
            for card in CARDS:
                used[card] = 300 - (await left(service, name, card))["card"]
            assert 900 - (await left(service, name))["all"] == pytest.approx(owed, abs=1e-6)
            assert used.total() == pytest.approx(owed, abs=1e-6)

        for user_id, sent in traffic.asked:
            await service.correct(name, user_id, Correction(id=sent.id, void=True))
        await service.record_batch(name, trust(USERS, 1))
        assert await left(service, name) == {"all": 900, "card": 300}

    with_replica(scenario, seeds=2)


def test_a_changed_budget_keeps_its_draws_and_a_new_one_starts_full(database_url, clock):
    async def scenario(service, name, _):
        async def put(**budget):
            await service.put_game(name, game(budgets={"all": budget} if budget else {}))
            return (await left(service, name)).get("all")

        await put(amount=500)
        await service.decide(name, "u", NewDecision(id="d", stake=2))
        clock.advance(100)
        assert await put(amount=400, refill_days=4) == pytest.approx(200)  # no refill for the time before
        clock.advance(1)
        assert await put(amount=400) == pytest.approx(300)
        await put()
        assert await put(amount=400) == 400
        await service.decide(name, "v", NewDecision())
        await service.record(name, "u", NewObservation(id="d", response="accept"))
        assert await left(service, name) == {"all": 300}  # u never drew on this one

    play(database_url, scenario)


def test_replicas_that_each_see_room_do_not_both_take_it(with_replica):
    async def scenario(replicas, name, _):
        await replicas[0].put_game(name, game(budgets={"all": {"amount": 150}}))
        await asyncio.gather(*(replica.record_batch(name, trust(["warm"], 1)) for replica in replicas))
        asks = (r.decide(name, f"u{n}", NewDecision(offers=["risky"])) for n, r in enumerate(replicas))
        assert {decided.decision.offer for decided, _ in await asyncio.gather(*asks)} == {"risky", None}
        assert await left(replicas[0], name) == {"all": 50}

    with_replica(scenario, seeds=10)
