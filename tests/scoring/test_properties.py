"""Random mixes of everything, many to a transaction, against a plain model of the log."""

import asyncio
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from prudent.core.evidence import Evidence
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.errors import PrudentError
from prudent.schemas.requests import Correction, NewDecision, NewObservation, Paging, UserObservation
from prudent.scoring.engine import folds
from prudent.scoring.writes.erase import forget
from tests.scoring.playing import play, recommend, total

USERS = ["a", "A", "b/c"]
RESPONSES = ["accept"] * 4 + ["cheat", "skip"]
MODELS = [{"kind": "logloss"}, {"kind": "logloss", "decay": 0.5, "prior": "safe"}, {"kind": "adaptive"}]
START = datetime(2020, 1, 1, tzinfo=UTC)


def random_game(rng):
    factor = rng.choice([1, 2, 0.5])
    payoffs = {
        offer: {r: value * factor for r, value in row.items()} for offer, row in BANKING_PAYOFFS.items()
    }
    return Game(payoffs=payoffs, model=rng.choice(MODELS), loss_limit=300)


class Log:
    """What the service should hold. Each step updates it, and returns the same request to the service."""

    def __init__(self, service, name, rng):
        self.service, self.name, self.rng = service, name, rng
        self.rows = defaultdict(dict)  # user id -> id -> what was sent, as corrected

    def new_row(self, user_id):
        rng = self.rng
        sent = {
            "id": str(rng.getrandbits(40)),
            "response": rng.choice(RESPONSES),
            "offer": "risky",
            "payoff": round(rng.uniform(-50, 50), 2),
            "observed_at": START + timedelta(days=rng.choice([rng.randrange(5), len(self.rows[user_id])])),
        }
        self.rows[user_id][sent["id"]] = sent | {"first": sent, "void": False}
        return sent

    def step(self):
        service, name, rng = self.service, self.name, self.rng
        user_id = rng.choice(USERS)
        known = [row for row in self.rows[user_id].values() if not row["void"]]
        action = rng.choices(
            ["record", "batch", "refused", "retry", "relabel", "void", "erase"], [8, 2, 2, 2, 3, 1, 1]
        )
        match action[0], rng.choice(known or [None]):
            case "batch", _:
                rows = [UserObservation(user_id=u, **self.new_row(u)) for u in rng.choices(USERS, k=4)]
                return service.record_batch(name, rows)
            case "refused", _:
                rows = [
                    UserObservation(user_id=user_id, response=r, offer="safe") for r in ("skip", "nonsense")
                ]
                return refused(service.record_batch(name, rows))
            case "retry", dict(row):
                return service.record(name, user_id, NewObservation(**row["first"]))
            case "relabel", dict(row):
                row.update(change := {"response": rng.choice(RESPONSES), "payoff": rng.randrange(99) / 10})
                return service.correct(name, user_id, Correction(id=row["id"], **change))
            case "void", dict(row):
                row["void"] = True
                return service.correct(name, user_id, Correction(id=row["id"], void=True))
            case "erase", dict():
                del self.rows[user_id]
                # As `prune` does it, since an erasure would refuse the old dates that follow.
                return service.writer.submit(name, [(user_id, None, None)], forget, [user_id])
        return service.record(name, user_id, NewObservation(**self.new_row(user_id)))

    async def verify(self, game):
        scorer = Scorer(game)
        for got in await recommend(self.service, self.name, USERS):
            log = sorted(self.rows[got.user_id].values(), key=lambda row: row["observed_at"])
            counted = [row for row in log if not row["void"]]
            state, balance = scorer.newcomer.copy(), total(row["payoff"] for row in counted)
            scorer.fold(state, [Evidence(row["response"]) for row in counted])
            expected = scorer.recommend(state, Limits(balance, 0, scorer.limit))
            assert (got.observations, got.balance) == (len(counted), balance)
            assert (got.offer, got.confidence) == (expected.offer, expected.confidence)
            assert list(got.profile.values()) == expected.profile
            history, cursor = [], None
            while True:
                page = await self.service.history(self.name, got.user_id, Paging(limit=7, cursor=cursor))
                history, cursor = [*history, *page.items], page.next_cursor
                if cursor is None:
                    break
            assert [item.id for item in history] == [row["id"] for row in log]
            assert [(last.confidence, last.balance) for last in history[-1:]] in (
                [],
                [(got.confidence, balance)],
            )


async def refused(request):
    with pytest.raises(PrudentError, match="nonsense"):
        await request


@pytest.mark.parametrize("page", [2, folds.PAGE])
def test_every_profile_is_the_fold_of_its_log(database_url, page, monkeypatch):
    monkeypatch.setattr(folds, "PAGE", page)  # with tiny pages, these logs count as long

    async def scenario(service, name, rng):
        log = Log(service, name, rng)
        for round_number in range(25):
            if round_number == 0 or rng.random() < 0.3:
                await service.put_game(name, game := random_game(rng))
                await log.verify(game)
            steps = (log.step() for _ in range(rng.randrange(1, 12)))
            if service.database.backend.shards:  # there, a batch and a single write may pass each other
                for step in steps:
                    await step
            await asyncio.gather(*steps)
            await log.verify(game)
            if rng.random() < 0.1:
                await service.refresher.catch_up()

    play(database_url, scenario, seeds=8)


def test_decisions_keep_the_promise_of_the_loss_limit(database_url):
    lowest = []

    async def scenario(service, name, rng):
        await service.put_game(name, random_game(rng))
        trust = [
            UserObservation(user_id=u, response="accept", learn_only=True) for u in USERS for _ in range(60)
        ]
        open_decisions = {}
        for _ in range(30):
            if rng.random() < 0.2:
                await service.put_game(name, random_game(rng))
            # Regained trust makes the limit, and not the model, the thing that stops a cheat.
            requests = [service.record_batch(name, trust)]
            for key in rng.sample(sorted(open_decisions), min(len(open_decisions), rng.randrange(7))):
                user_id, decision_id = key
                del open_decisions[key]
                if rng.random() < 0.2:
                    requests.append(service.correct(name, user_id, Correction(id=decision_id, void=True)))
                else:
                    outcome = NewObservation(
                        id=decision_id, response=rng.choice(["cheat", "cheat", "accept"])
                    )
                    requests += [service.record(name, user_id, outcome) for _ in range(rng.randrange(1, 3))]
            asks = [
                (rng.choice(USERS), NewDecision(id=rng.getrandbits(40), stake=rng.randrange(1, 200) / 100))
                for _ in range(4)
            ]
            *_, decided = await asyncio.gather(
                *requests, asyncio.gather(*[service.decide(name, *ask) for ask in asks + asks[:1]])
            )
            assert decided[-1] == (decided[0][0], False)
            open_decisions |= {(d.decision.user_id, d.decision.id): d.decision.exposure for d, _ in decided}
            for got in await recommend(service, name, USERS):
                assert got.exposure == total(e for (u, _), e in open_decisions.items() if u == got.user_id)
                assert total([got.balance, -got.exposure]) >= -300
                lowest.append(got.balance)

    play(database_url, scenario, seeds=5)
    assert min(lowest) < -290
