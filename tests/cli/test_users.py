import json

import pytest

from tests.cli import in_process
from tests.support.games import FEATURES, TRUSTING, WITH_CONTEXT
from tests.support.processes import free_port, prudent


@pytest.fixture
def server(servers):
    return servers("sqlite")


@pytest.fixture
def run(server, game):
    def run(*arguments):
        done = in_process.prudent(*arguments, url=server.url, game=game)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_observe_then_recommend(run):
    observe = ["observe", "[b]007", "Accept", "--offer", "risky", "--payoff", "12.5", "--id", "order-1"]
    assert "Observation order-1: accept on risky, with a payoff of 12.5." in run(*observe)
    assert json.loads(run(*observe, "--json"))["recommendation"]["observations"] == 1

    shown = run("recommend", "[b]007", "--offers", "risky,normal", "--stake", "5")
    assert "Offer for [b]007: normal\nThe best offer left is normal, because" in shown
    assert "risky (withheld)" in shown
    assert json.loads(run("recommend", "[b]007", "--json"))["balance"] == 12.5


def test_features_and_their_reasons(api, run):
    api.put(features=FEATURES, model=WITH_CONTEXT)
    shown = run("recommend", "u", "--feature", "score=500", "--feature", "country=YY")
    assert "safe is the best offer for a newcomer in this situation." in shown
    assert (
        "What moved it most:\n"
        "- score was 500, which multiplied the odds of cheat by 20.1\n"
        "- country was YY, which multiplied the odds of cheat by 2\n"
    ) in shown


def test_decide_list_correct_and_void(api, run):
    api.put(model=TRUSTING)
    assert "Decision a is open. It can lose 200, and lapses on" in run(
        "decide", "u", "--id", "a", "--stake", 2
    )
    assert "Offer for u: normal" in run("decide", "u", "--id", "b", "--offers", "normal,safe")
    run("decide", "v", "--id", "c")
    run("observe", "u", "accept", "--id", "a")
    assert "Observation a: cheat on risky, with a payoff of -200." in run("correct", "u", "a", "cheat")
    assert "Decision b is void." in run("void", "u", "b")
    assert "u had nothing under the id typo." in run("void", "u", "typo")

    def listed(*flags):
        return [item["id"] for item in json.loads(run("decisions", *flags, "--json"))["items"]]

    assert (listed("--status", "open"), listed("u", "--status", "void")) == (["c"], ["b", "typo"])
    assert (listed("v", "--since", "2026-01-01"), listed("--until", "2026-01-01")) == (["c"], [])
    lines = run("decisions", "--limit", 1).splitlines()
    assert lines[2].split()[:4] == ["u", "a", "settled", "risky"]
    assert lines[-1] == "These are the first 1. Raise --limit for more."
    assert "Observation a (void)" in run("void", "u", "a")


def test_block_limit_and_clear(api, run):
    api.put(model=TRUSTING)
    assert run("user", "block", "u", "--reason", "Fraud") == "u is now blocked.\n"
    assert "There is no offer to make: an override blocks this user." in run("recommend", "u")
    terms = "offered only normal, safe and under a loss limit of 5,000 until 2999-01-02 00:00 UTC"
    flags = ["--offers", "safe,normal", "--until", "2999-01-01", "--reason", "Cleared"]
    assert run("user", "limit", "u", 5000, *flags) == f"u is now {terms}. Before, they were blocked.\n"
    assert api.recommend("u", stake=100)["offer"] == "normal"
    assert terms in run("user", "overrides")
    run("user", "clear", "u")
    assert api.recommend("u")["offer"] == "risky"
    assert "under no loss limit" in run("user", "limit", "u", "off", "--reason", "A bank")


def test_budgets_are_listed_and_refilled(api, run):
    assert "has no budgets" in run("budget", "list")
    api.put(features=FEATURES, budgets={"all": {"amount": 5000}, "cards": {"amount": 60, "by": "card"}})
    api.observe("u", "cheat", "risky", features={"card": "A"})

    def rows(*flags):
        return [" ".join(line.split()) for line in run("budget", "list", *flags).splitlines()[2:]]

    assert rows() == ["all everyone never 5,000 4,900", "cards the emptiest card never 60 0 (40 overdrawn)"]
    assert rows("--value", "B")[1] == "cards card B never 60 60"
    assert run("budget", "refill", "cards", "--value", "A") == "Refilled cards for that card: 60 is left.\n"
    assert [level["left"] for level in json.loads(run("budget", "list", "--json"))["items"]] == [4900, 60]


def test_every_field_of_an_observation_has_a_flag(api, run):
    api.put(features=FEATURES | {"a=b": "category"})
    api.decide("u", id="d")
    flags = (
        "--id d --offer normal --override --stake 2 --probability 0.5 --feature card=007 --feature a=b=c=d"
    )
    times = ["--offered-at", "2026-03-13", "--observed-at", "2026-03-14 09:00+02:00"]
    assert "accept on normal, with a payoff of 20." in run("observe", "u", "accept", *flags.split(), *times)
    [row] = api.history("u")
    assert (row["probability"], row["features"]) == (0.5, {"card": "007", "a=b": "c=d"})
    assert (row["offered_at"][:16], row["observed_at"][:16]) == ("2026-03-13T00:00", "2026-03-14T07:00")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["observe", "alice", "accept"], "--offer"),
        (["observe", "alice", "chaet", "--learn-only"], "accept, cheat, skip"),
        (["recommend", "alice", "--game", "missing"], "missing"),
        (["recommend", "alice", "--feature", "score"], "NAME=VALUE"),
        (["recommend", "alice", "--feature", "score=1"], "declares none"),
        (["decisions", "--since", "13/03/2026"], "--since '13/03/2026': Should look like"),
        (["user", "limit", "alice", "1,000", "--reason", "Large"], "Should be a number, or off"),
        (["user", "limit", "alice", "--reason", "Large"], "an AMOUNT, --offers, or both"),
        (["user", "clear", "alice"], "no override"),
        (["budget", "refill", "daily"], "this game has none"),
    ],
)
def test_failure_is_one_line(server, arguments, cause):
    result = in_process.prudent(*arguments, url=server.url)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_with_no_service_it_says_how_to_start_one():
    assert "prudent serve" in prudent("recommend", "alice", url=f"http://127.0.0.1:{free_port()}").stderr


def test_a_command_that_only_calls_the_service_loads_nothing_heavy(server, game, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = prudent("recommend", "u", url=server.url, game=game)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "httpx" in loaded) == (0, True)
    assert not loaded & {"numpy", "numba", "scipy", "duckdb", "fastapi", "sqlalchemy", "rich.progress"}
