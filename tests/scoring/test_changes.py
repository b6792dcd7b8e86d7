"""Which changes of a game fold its users again, and what else a change must not disturb."""

import pytest

from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.schemas.requests import NewDecision, NewObservation, NewOverride, UserFilter
from prudent.schemas.values import to_time
from prudent.scoring.jobs.check import check
from prudent.scoring.jobs.prune import prune
from prudent.scoring.reads.listings import users
from tests.scoring.playing import play, recommend, trust
from tests.support.databases import sql

USERS = [f"u{n}" for n in range(40)]
DOUBLED = {offer: {r: 2 * payoff for r, payoff in row.items()} for offer, row in BANKING_PAYOFFS.items()}
WANG, ADAPTIVE = {"kind": "wang"}, {"kind": "adaptive"}


def test_only_a_change_of_what_shapes_a_state_refolds(database_url):
    changes = [
        ({"payoffs": DOUBLED}, False),
        ({"model": WANG | {"k": 5, "prior": "safe"}}, False),
        ({"features": {"card": "id"}, "budgets": {"all": {"amount": 9}}, "explore": 0.1}, False),
        ({"trial": {"loss_limit": 5, "share": 0.5}}, False),
        ({"trial": {"model": ADAPTIVE, "share": 0.5}}, True),
        ({"loss_limit": 7}, False),
        ({"trial": {"model": ADAPTIVE, "share": 0.7}}, True),
        ({"trial": {}}, True),
        ({"model": ADAPTIVE}, True),
    ]

    async def scenario(service, name, _):
        await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, model=WANG))
        await service.record_batch(name, trust(USERS, 3))
        for change, refolds in changes:
            await service.put_game(name, Game(**{"payoffs": BANKING_PAYOFFS} | change))
            before, report = await recommend(service, name, USERS), await check(service, lambda _: None)
            assert (report.outdated > 0, report.differences) == (refolds, []), change
            await service.refresher.catch_up()
            assert await recommend(service, name, USERS) == before

    play(database_url, scenario)


def test_a_revision_that_a_failover_lost_is_not_mistaken_for_its_successor(database_url):
    async def scenario(service, _, __):
        await service.put_game("banking", Game(payoffs=BANKING_PAYOFFS, loss_limit=1))
        await service.record_batch("banking", trust(["u"]))
        assert (await service.recommend("banking", "u")).offer == "safe"
        worker_with_the_lost_change = service.catalog.cached
        sql(database_url, "DELETE FROM revisions WHERE revision = 2")
        sql(database_url, "UPDATE games SET revision = 1")
        sql(database_url, "UPDATE catalog SET changes = changes - 1, stamp = 0")
        stored, _ = await service.put_game("banking", Game(payoffs=BANKING_PAYOFFS, loss_limit=500))
        service.catalog.cached = worker_with_the_lost_change
        assert (stored.revision, (await service.recommend("banking", "u")).offer) == (2, "risky")

    play(database_url, scenario)


@pytest.mark.parametrize("job", ["check", "prune"])
def test_a_job_goes_on_when_a_game_is_deleted_under_it(database_url, job):
    async def scenario(service, _, __):
        for name in ("a", "b"):
            await service.put_game(name, Game(payoffs=BANKING_PAYOFFS))
            await service.record_batch(name, trust(USERS, 1))

        def delete_first(_):
            sql(database_url, "UPDATE games SET name = NULL WHERE name = 'a'")
            sql(database_url, "UPDATE catalog SET stamp = 0")

        if job == "check":
            assert (await check(service, delete_first)).profiles == 2 * len(USERS)
        else:
            assert (await prune(service, None, 0, delete_first, debtors=False, dry_run=True))["b"] == len(
                USERS
            )

    play(database_url, scenario)


def test_a_decision_lapses_by_the_rule_of_that_moment(database_url, clock):
    async def scenario(service, name, _):
        async def put(**parts):
            await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, **parts))

        await put(decision_days=1)
        await service.record_batch(name, trust(["u"]))
        await service.decide(name, "u", NewDecision(id="held"))
        clock.advance(0.5)
        await service.decide(name, "u", NewDecision(id="released", stake=0.5))
        clock.advance(0.7)
        await put(on_lapse="release")
        clock.advance(0.5)
        assert (await service.recommend(name, "u")).exposure == 100
        await service.refresher.sweep()
        assert (await service.recommend(name, "u")).exposure == 100
        recorded, _ = await service.record(name, "u", NewObservation(id="held", response="accept"))
        assert recorded.recommendation.exposure == 0

    play(database_url, scenario)


def test_the_user_list_follows_an_override_that_runs_out(database_url, clock):
    async def scenario(service, _, __):
        async def listed_offer():
            await service.refresher.expire_overrides()
            return (await service.read("banking", users, UserFilter())).items[0].offer

        await service.record_batch("banking", trust(["u"]))
        await service.put_override(
            "banking", "u", NewOverride(offers=[], until=to_time(clock.now + 10**9), reason="r")
        )
        assert await listed_offer() is None
        clock.advance(1)
        assert await listed_offer() == "risky"

    play(database_url, scenario)
