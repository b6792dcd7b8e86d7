"""The running totals and a trial's results, against sums over the log."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import timedelta

import pytest

from prudent.core.fields import DAY
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.errors import ConflictError, InvalidError, NotFoundError
from prudent.schemas.business import ReportQuery
from prudent.schemas.requests import Correction, NewDecision, NewObservation, UserObservation
from prudent.schemas.values import to_time
from prudent.scoring.jobs import compact
from prudent.scoring.reads import reports, trials
from prudent.store import log
from prudent.store.rows import START, DecisionRow
from tests.scoring.playing import play, trust
from tests.support.databases import sql

USERS = [f"user-{n}" for n in range(8)]
RESPONSES = ["accept"] * 4 + ["cheat", "skip"]
SUMS = ["observations", "payoff", "hostile_forecast", "hostile_seen", "decisions", "withheld"]
TRIAL = {"loss_limit": 900, "share": 0.5}


async def mix(service, name, rng, clock):
    """Weeks of every kind of write. Refusals are part of it, and must count for nothing."""
    ids = []

    def outcome(**fields):
        ids.append((user_id := rng.choice(USERS), row_id := f"row-{len(ids)}"))
        return user_id, {"id": row_id, "response": rng.choice(RESPONSES), **fields}

    def step():
        user_id, row_id = rng.choice(ids[-25:] or [(USERS[0], "none")])
        late = to_time(clock.now) - timedelta(days=rng.uniform(0, 5))
        match rng.choice(["record", "late", "batch", "decide", "decide", "settle", "other", "fix", "void"]):
            case "record":
                user_id, sent = outcome(offer="normal", stake=round(rng.uniform(0.1, 3), 2))
                return service.record(name, user_id, NewObservation(**sent))
            case "late":
                user_id, sent = outcome(learn_only=True, observed_at=late)
                return service.record(name, user_id, NewObservation(**sent))
            case "batch":
                rows = [outcome(offer="risky", observed_at=late) for _ in range(3)]
                return service.record_batch(name, [UserObservation(user_id=u, **sent) for u, sent in rows])
            case "decide":
                user_id, sent = outcome()
                return service.decide(
                    name, user_id, NewDecision(id=sent["id"], stake=rng.choice([0.3, 1, 40]))
                )
            case "settle":
                return service.record(
                    name, user_id, NewObservation(id=row_id, response=rng.choice(RESPONSES))
                )
            case "other":
                sent = NewObservation(id=row_id, response="accept", offer="normal", override=True)
                return service.record(name, user_id, sent)
            case "fix":
                fix = Correction(id=row_id, response=rng.choice(RESPONSES), payoff=rng.choice([None, -7.31]))
                return service.correct(name, user_id, fix)
        return service.correct(name, user_id, Correction(id=row_id, void=True))

    async def attempt(request):
        with suppress(ConflictError, InvalidError, NotFoundError):
            await request

    await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, decision_days=2))
    await service.record_batch(name, trust(USERS))
    for turn in range(30):
        if turn % 5 == 2:
            on_lapse = rng.choice(["hold", "release", {"book": "accept"}])
            trial = TRIAL if turn > 10 else None
            await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, on_lapse=on_lapse, trial=trial))
        await asyncio.gather(*(attempt(step()) for _ in range(8)))
        clock.advance(rng.uniform(0, 1))
    await service.refresher.sweep()


async def stored(service, name, database_url):
    game = (await service.games())[name]
    rows = await service.database.read(lambda session: log.of_game(session, game.id, "", START, 10**6))
    columns = ", ".join(DecisionRow.__slots__)
    decided = sql(database_url, f"SELECT {columns} FROM decisions WHERE game_id = :id", id=game.id)
    made = [row for row in decided if row.offer]  # not the voids that came before their decisions
    return game, [row for row in rows if not row.void], made


def test_a_report_equals_the_sums_of_the_log(database_url, clock, monkeypatch):
    monkeypatch.setattr(compact, "ROWS_AT_ONCE", 10)

    async def scenario(service, name, rng):
        await mix(service, name, rng, clock)
        if name.endswith(("1", "3")):
            await compact.compact(service.database, (await service.games())[name].id, clock.now)
            striped = (
                "SELECT min(day) FROM totals WHERE stripe != 0 AND game_id = (SELECT max(id) FROM games)"
            )
            assert sql(database_url, striped)[0][0] in (None, clock.now // DAY)
        _, observations, decisions = await stored(service, name, database_url)
        keys = {
            "day": lambda row, at: to_time(at).date(),
            "offer": lambda row, at: row.offer,
            "revision": lambda row, at: row.revision,
        }
        for by, key in keys.items():
            sums = defaultdict(Counter)
            for row in observations:
                sums[key(row, row.observed_at)].update(
                    observations=1,
                    payoff=row.payoff,
                    hostile_forecast=row.forecast,
                    hostile_seen=int(row.response == "cheat"),
                )
            for row in decisions:
                withheld = '"withheld":[]' not in row.recommendation
                sums[key(row, row.decided_at)].update(decisions=1, withheld=int(withheld))
            rows = (await service.read(name, reports.report, ReportQuery(by=by))).items
            assert sums.keys() <= {getattr(row, by) for row in rows}
            for row in rows:
                for part in SUMS:
                    assert getattr(row, part) == pytest.approx(sums[getattr(row, by)][part], abs=1e-6), part
            assert sum(row.new_users for row in rows) == len(USERS)

        days = (await service.read(name, reports.report, ReportQuery())).items
        unsettled = [row for row in decisions if row.status in ("open", "held")]
        assert days[-1].exposure == pytest.approx(sum(row.exposure for row in unsettled))
        assert days[-1].overdue == sum(row.status == "held" for row in unsettled)
        assert (
            sum(day.lapses for day in days) >= sum(row.status in ("held", "lapsed") for row in decisions) > 0
        )
        part = await service.read(name, reports.report, ReportQuery(since=days[5].day, until=days[9].day))
        assert part.items == days[5:10]

    play(database_url, scenario, seeds=4)


def test_a_trial_equals_the_sums_of_its_offers(database_url, clock):
    async def scenario(service, name, rng):
        await mix(service, name, rng, clock)
        game, observations, decisions = await stored(service, name, database_url)
        result = await service.read(name, trials.result)
        for arm in ("control", "trial"):
            own = [row for row in observations if game.arm(row.user_id) == arm]
            since = [row for row in own if row.offered_at >= game.trial_since]
            unsettled = [d for d in decisions if game.arm(d.user_id) == arm and d.status in ("open", "held")]
            found = getattr(result, arm)
            assert found.users == len({row.user_id for row in since})
            assert found.payoff == pytest.approx(sum(row.payoff for row in since))
            assert found.exposure == pytest.approx(sum(row.exposure for row in unsettled))

    play(database_url, scenario, seeds=2)


def test_an_erasure_closes_exposure_and_keeps_the_past(database_url, clock):
    async def scenario(service, name, rng):
        await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, decision_days=1))
        await service.record_batch(name, trust(["gone", "kept"]))
        await service.record(name, "gone", NewObservation(response="accept", offer="risky"))
        await service.decide(name, "gone", NewDecision())
        clock.now += DAY
        await service.refresher.sweep()
        clock.now += DAY
        await service.erase(name, "gone")
        days = (await service.read(name, reports.report, ReportQuery())).items
        assert [(d.payoff, d.exposure, d.overdue) for d in days] == [(30, 100, 0), (0, 100, 1), (0, 0, 0)]

    play(database_url, scenario)
