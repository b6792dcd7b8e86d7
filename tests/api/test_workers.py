"""Several worker processes on one database."""

import random
from collections import Counter

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.calls import Calls, at_once
from tests.support.databases import KINDS, empty_database
from tests.support.processes import Server, prudent


@pytest.fixture(scope="module", params=KINDS)
def server(request, tmp_path_factory):
    with empty_database(request.param, tmp_path_factory.mktemp("workers")) as url:
        with Server(url, workers=4, database_timeout=30) as server:
            yield server
        assert prudent("check", database_url=url).returncode == 0


def on(server, calls, connections=64):
    return at_once([(method, server.url + path, body) for method, path, body in calls], connections)


def test_observations_sent_twice_at_once_count_once(api):
    bodies = [{"id": number // 2, "offer": "safe", "response": "accept"} for number in range(4000)]
    replies = on(api.server, [("POST", api.user("new") + "/observations", body) for body in bodies])
    assert Counter(status for status, _ in replies) == {201: 2000, 200: 2000}
    assert (api.recommend("new")["observations"], api.recommend("new")["balance"]) == (2000, 1000)


def test_simultaneous_decisions_cannot_pass_the_limit(api):
    api.teach("u", ["accept"] * 100)
    rng = random.Random(1)
    bodies = [{"id": number, "stake": rng.choice([0.01, 0.1, 0.33, 1, 2.5])} for number in range(200)]
    decided = on(api.server, [("POST", api.user("u") + "/decisions", body) for body in bodies], 200)
    outcomes = [{"id": number, "response": "cheat"} for number in range(200)]
    settled = on(api.server, [("POST", api.user("u") + "/observations", body) for body in outcomes], 200)
    assert {status for status, _ in decided + settled} == {201}
    assert -300 <= api.recommend("u")["balance"] < -290
    assert api.recommend("u")["exposure"] == 0


def test_a_bad_request_fails_no_other(api):
    responses = ["accept", "nonsense"] * 100
    calls = [
        ("POST", api.user(f"u{n}") + "/observations", {"offer": "safe", "response": response})
        for n, response in enumerate(responses)
    ]
    assert [status for status, _ in on(api.server, calls)] == [201, 422] * 100
    assert len(api.users()) == 100


def test_every_worker_answers_by_a_game_as_soon_as_it_is_put(api):
    api.teach("u", ["accept"] * 3)
    for k in range(1, 6):
        revision = api.put(model={"kind": "wang", "k": k}).json()["revision"]
        replies = on(api.server, [("GET", api.user("u") + "/recommendation", None)] * 24)
        assert {(reply["revision"], reply["confidence"]) for _, reply in replies} == {(revision, 3 / (3 + k))}


def test_no_write_is_lost_to_changes_of_the_game(api):
    payoffs = api.http.get(api.game).json()["payoffs"]
    calls = [
        ("PUT", api.game, {"payoffs": payoffs, "model": {"kind": "logloss", "decay": n / 600}})
        if n % 50 == 0
        else ("POST", api.user(f"u{n % 7}") + "/observations", {"offer": "safe", "response": "skip"})
        for n in range(600)
    ]
    assert Counter(status for status, _ in on(api.server, calls)) == {200: 12, 201: 588}
    assert sum(api.recommend(f"u{n}")["observations"] for n in range(7)) == 588


def test_metrics_add_up_over_workers(server, game):
    api = Calls(server, game)
    api.observe("u", "cheat", payoff=-250)
    on(server, [("GET", api.user("u") + "/recommendation", None)] * 60 + [("GET", f"/{game}", None)])
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    ours = {(s.name, s.labels.get("offer")): s.value for s in samples if s.labels.get("game") == game}
    assert ours["prudent_offers_total", "safe"] == ours["prudent_withheld_total", "risky"] == 60
    assert ours["prudent_confidence_count", None] == 60
    assert not [s for s in samples if game in s.labels.get("route", "")]
    assert {"prudent_queue_depth", "prudent_transaction_requests_count"} <= {s.name for s in samples}
