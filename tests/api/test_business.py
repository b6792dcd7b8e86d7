"""Reports and trials, through the routes."""

from collections import Counter

import pytest

from prudent.client import Client
from tests.store.test_versions import restore
from tests.support.calls import Calls, problem
from tests.support.processes import Server


def days(api, **query):
    return [row["day"] for row in api.items(api.game + "/report", **query)]


def test_a_period_is_whole_utc_days(api):
    for at in (
        "1969-12-31T23:59:59Z",
        "2024-03-01T00:00:00Z",
        "2024-03-02T00:30:00+01:00",
        "2024-03-03T12:00:00Z",
    ):
        api.observe("u", "accept", observed_at=at).raise_for_status()
    assert days(api) == ["1969-12-31", "2024-03-01", "2024-03-03"]
    assert days(api, since="2024-03-01", until="2024-03-01") == ["2024-03-01"]
    assert days(api, since="2024-03-01T23:00:00Z", until="2024-03-03T00:00:00Z") == ["2024-03-01"]
    assert days(api, since="2024-03-01T23:00:00-05:00", until="2024-03-03T00:00:01Z") == ["2024-03-03"]
    assert days(api, since="0001-01-01", until="9999-12-31") == days(api)


@pytest.mark.parametrize(
    "query",
    [
        "by=week",
        "since=yesterday",
        "since=2024-02-30",
        "until=2024-03-01T09:00:00",
        "since=2024-03-02&until=2024-03-01",
    ],
)
def test_a_bad_period_is_refused(api, query):
    assert problem(api.http.get(f"{api.game}/report?{query}")) == (422, "invalid_field")


def test_a_correction_counts_where_its_observation_does(api):
    api.observe("u", "accept", "risky", id="o", observed_at="2024-03-01T09:00:00Z")
    api.put(loss_limit=5000)
    api.correct("u", "o", response="cheat").raise_for_status()
    for by, key in {"day": "2024-03-01", "offer": "risky", "revision": 1}.items():
        [row] = api.items(api.game + "/report", by=by)
        assert (row[by], row["observations"], row["payoff"], row["hostile_seen"]) == (key, 1, -100, 1)


def test_an_upgraded_database_reports_its_past(database_url):
    restore("0001", database_url)
    with Server(database_url) as server, Client(server.url) as client:
        old = next(row for row in client.log("banking") if row.payoff and not row.void)
        for change in (
            lambda: None,
            lambda: client.correct("banking", old.user_id, old.id, "cheat", payoff=-9),
        ):
            change()
            for game in client.games():
                counts, payoffs = Counter(), Counter()
                for row in client.log(game.name):
                    counts[row.observed_at.date()] += not row.void
                    payoffs[row.observed_at.date()] += 0 if row.void else row.payoff or 0
                report = list(client.report(game.name))
                assert {row.day: row.observations for row in report if row.observations} == +counts
                assert [row.payoff for row in report] == pytest.approx([payoffs[row.day] for row in report])
                assert sum(row.decisions for row in report) == len(list(client.decisions(game.name)))
                assert sum(row.hostile_seen + row.hostile_forecast for row in report) == 0
        for expected in (150, 0):
            exposure = sum(user.exposure for user in client.users("banking"))
            assert list(client.report("banking"))[-1].exposure == exposure == expected
            Calls(server, "banking").observe("Zoë/1", "cheat", None, id="open").raise_for_status()
        assert [r.actor for r in client.revisions("banking")][-1] is None


def test_a_verdict_waits_for_users_and_warns_of_open_exposure(api):
    def standing():
        return api.http.get(api.game + "/trial").raise_for_status().json()

    assert problem(api.http.get(api.game + "/trial")) == (404, "no_trial")
    api.observe("before", "cheat", "risky")
    api.put(trial={"loss_limit": "off", "share": 0.5}).raise_for_status()
    empty = standing()
    assert (empty["verdict"], empty["margin"], empty["trial"]["users"]) == ("too_early", None, 0)

    users = [f"user-{n}" for n in range(600)]
    given = api.http.post(api.game + "/recommendations", json={"user_ids": users}).json()["items"]
    tried = [r["user_id"] for r in given if r["arm"] == "trial"]
    api.batch([{"user_id": u, "offer": "safe", "response": "accept"} for u in users])
    assert (standing()["verdict"], standing()["difference"]) == ("undecided", 0)

    api.batch([{"user_id": u, "offer": "normal", "response": "accept"} for u in tried])
    won = standing()
    assert (won["verdict"], won["difference"], won["could_overturn"]) == ("better", 10, False)
    assert (won["trial"]["users"], won["control"]["users"]) == (len(tried), 600 - len(tried))

    api.decide(tried[0], id="big", offers=["risky"], stake=10_000).raise_for_status()
    assert standing()["could_overturn"]
    assert "could still overturn" in standing()["summary"]
    api.observe(tried[0], "cheat", None, id="big").raise_for_status()
    assert standing()["verdict"] == "undecided"  # one user's loss proves nothing either way
