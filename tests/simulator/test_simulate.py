import json
import signal
import subprocess
import threading
from contextlib import contextmanager, nullcontext
from secrets import token_hex

import pytest

from prudent.client import Client
from prudent.core.game import BANKING_PAYOFFS
from prudent.errors import PrudentError
from prudent.simulator import run, traffic
from prudent.simulator.plan import Plan
from tests.support.games import FEATURES, TRUSTING
from tests.support.processes import PRUDENT, Server, environment, free_port, prudent, wait_until

# Its offers turn on what the checker must get right: features, open decisions, and milliseconds.
CURVES = [{"input": i, "knots": [0, most], "effects": [0, 1.5]} for i, most in enumerate([1, 4, 1e-6])]
INPUTS = [{"name": name} for name in ("score", "user.open", "user.days_idle")]
WATCHFUL = TRUSTING | {"context": {"inputs": INPUTS, "corrections": {"cheat": {"curves": CURVES}}}}


@pytest.fixture
def service(servers):
    return servers("sqlite")


def plan(**changes):
    usual = {"users": 20, "rounds": 30, "population": "mostly-honest", "concurrency": 8, "seed": 0}
    return Plan(**usual | changes)


def simulate(server, plan, before=lambda stage: None):
    @contextmanager
    def progress(stage, total):
        before(stage)
        yield lambda amount: None

    return run.simulate(plan, server.url, "", progress)


def test_the_command_reports_a_run_in_its_own_game(server):
    done = prudent("simulate", "--users", 20, "--rounds", 10, "--json", url=server.url, game="banking")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["requests"], report["errors"], report["mismatches"]) == (400, 0, 0)
    assert report["requests_per_second"] == pytest.approx(400 / report["seconds"])
    assert sum(report["offers"].values()) == 200
    for route in ("GET recommendation", "POST observations"):
        times = report["routes"][route]
        assert 0 < times["p50_ms"] <= times["p95_ms"] <= times["p99_ms"]
    assert f"{report['user_prefix']}* in the game 'simulation'" in done.stderr
    with Client(server.url) as client:
        assert client.recommend("simulation", report["user_prefix"] + "19").observations == 10
        assert client.recommend("banking", report["user_prefix"] + "19").observations == 0


def test_a_seed_repeats_a_run_with_new_users(service):
    first, again, other = (simulate(service, plan(seed=seed)) for seed in (1, 1, 2))
    assert (first.payoff, first.offers) == (again.payoff, again.offers)
    assert first.user_prefix != again.user_prefix
    assert first.payoff != other.payoff


@pytest.mark.parametrize("delay", [None, 0, 10, 10**9])
def test_no_strategic_user_passes_the_limit(server, delay):
    report = simulate(server, plan(users=3, rounds=100, population="strategic", delay=delay))
    assert (report.requests, report.errors, report.mismatches) == (600, 0, 0)
    assert ("POST decisions" in report.routes) == (delay is not None)
    # Outcomes that come only after the last offer leave every user a newcomer, who gets `safe`.
    assert report.worst_payoff == 50 if delay == 10**9 else -300 <= report.worst_payoff < -200


@pytest.mark.parametrize("delay", [None, 3])
def test_a_game_with_cents_and_no_safe_offer(server, game, delay):
    payoffs = {"loan": {"accept": 0.7, "cheat": -1.1, "skip": -0.1}}
    with Client(server.url) as client:
        client.put_game(game, {"payoffs": payoffs, "model": {"kind": "adaptive"}, "loss_limit": 3.3})
    report = simulate(server, plan(game=game, population="static", delay=delay))
    assert (report.errors, report.mismatches) == (0, 0)
    assert report.no_offer > 0
    assert report.worst_payoff >= -3.3


@pytest.mark.parametrize("delay", [None, 3])
@pytest.mark.parametrize(
    "rules",
    [
        {"features": FEATURES},
        {"features": FEATURES, "model": WATCHFUL, "loss_limit": 100},
        {"features": FEATURES, "explore": 0.5, "budgets": {"cards": {"amount": 120, "by": "card"}}},
        {"trial": {"model": TRUSTING, "loss_limit": 100, "share": 0.5}},
    ],
    ids=["features", "context", "exploring", "trial"],
)
def test_every_kind_of_game_is_checked(service, rules, delay):
    with Client(service.url) as client:
        name = client.put_game(f"game-{token_hex(4)}", {"payoffs": BANKING_PAYOFFS, **rules}).name
        report = simulate(service, plan(game=name, population="tempted", delay=delay, rounds=20))
        assert (report.errors, report.mismatch_examples) == (0, [])
        assert all(
            (row.features or {}).keys() == rules.get("features", {}).keys() for row in client.log(name)
        )
    assert report.offers["risky"] > 0 < report.offers["safe"]


@pytest.mark.parametrize("delay", [0, 2])
def test_a_ring_changes_its_ids_and_only_a_budget_bounds_it(server, api, game, delay):
    free = simulate(server, plan(game=game, population="ring", delay=delay))
    api.put(budgets={"all": {"amount": 500}})
    bounded = simulate(server, plan(game=game, population="ring", delay=delay))
    assert (free.mismatch_examples, bounded.mismatch_examples) == ([], [])
    assert (free.ids > 60, free.shortfall > 5000) == (True, True)
    assert 400 < bounded.shortfall <= 500


def test_a_budget_that_did_not_hold_is_found(service):
    with Client(service.url) as client:
        rules = {"payoffs": BANKING_PAYOFFS, "budgets": {"all": {"amount": 500}}}
        planned = plan(game=client.put_game(f"game-{token_hex(4)}", rules).name, population="ring")

        def overdraw(stage):
            if stage == "Checking":
                client.observe(planned.game, planned.user_id(0), "cheat", offer="risky", stake=10)

        assert (
            simulate(service, planned, overdraw).mismatch_examples[0].startswith("the budget all allows 500")
        )


def test_the_whole_loop_learns_what_tempts_and_leaves_the_game_alone(service):
    flags = ["--population", "strategic", "--users", 20, "--rounds", 10, "--pilot", 200, "--json"]
    done = prudent("simulate", *flags, url=service.url)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["pilot"]["mismatches"], report["mismatches"]) == (0, 0)
    assert report["pilot"]["payoff"] < 0 < report["payoff"]
    with Client(service.url) as client:
        assert client.get_game(report["game"]).model.context.offers
        assert client.get_game("simulation").revision == 1


@pytest.mark.parametrize(
    ("stage", "meddle", "found"),
    [
        (
            "Playing",
            lambda c, g, u: c.observe_many(
                g, [{"user_id": u, "response": "accept", "learn_only": True}] * 20
            ),
            "the offer of round 0",
        ),
        ("Checking", lambda c, g, u: c.void(g, u, "7"), "observations is 29, not 30"),
        ("Checking", lambda c, g, u: c.correct(g, u, "0", "accept", payoff=0.51), "balance is"),
        ("Checking", lambda c, g, u: c.correct(g, u, "0", "skip"), "confidence is"),
        ("Checking", lambda c, g, u: c.decide(g, u, offers=["normal"], stake=0.01), "exposure is 0.3"),
    ],
)
def test_a_mismatch_is_found(service, stage, meddle, found):
    planned = plan(population="strategic")
    with Client(service.url) as client:
        report = simulate(
            service, planned, lambda now: now == stage and meddle(client, planned.game, planned.user_id(4))
        )
    assert report.mismatches == 1
    assert report.mismatch_examples[0].startswith(f"{planned.user_id(4)}: {found}")


def test_a_change_of_the_game_is_not_blamed_on_the_service(server, game):
    changed = {"payoffs": BANKING_PAYOFFS, "loss_limit": 1}
    with Client(server.url) as client, pytest.raises(PrudentError, match="game changed"):
        simulate(server, plan(game=game, rounds=2), lambda stage: client.put_game(game, changed))


def test_a_mismatch_fails_the_command(service):
    flags = ["--users", "1", "--rounds", "20", "--rate", "20", "--url", service.url]
    with (
        subprocess.Popen(
            [PRUDENT, "simulate", *flags],
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
        Client(service.url) as client,
    ):
        user = process.stderr.readline().partition(" as ")[2].partition("*")[0] + "0"
        wait_until(lambda: service.http.get("/v1/games/simulation").is_success)
        client.observe("simulation", user, "skip", offer="safe")
        output, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "Mismatches  1" in output
    assert errors == "Error: The run had errors: 0, mismatches: 1\n"


def test_a_stall_counts_against_every_request_that_it_held_up(service):
    # One connection, so only one request is ever sent into the stall; the rest wait their turn here.
    def stall(stage):
        if stage == "Playing":
            service.process.send_signal(signal.SIGSTOP)
            threading.Timer(1, service.process.send_signal, [signal.SIGCONT]).start()

    report = simulate(service, plan(users=1, rounds=50, rate=200), stall)
    assert all(route.p50_ms > 400 for route in report.routes.values())


def test_the_rate_is_not_passed(service):
    assert simulate(service, plan(rounds=5, rate=400)).seconds > 199 / 400 - 0.01


def test_failed_attempts_are_counted_and_sent_again(tmp_path):
    with Server(f"sqlite:///{tmp_path}/prudent.db", queue_limit=1) as server:
        report = simulate(server, plan(users=8, rounds=3))
    assert report.errors == sum(report.error_causes.values()) > 0
    assert all(cause.startswith("503") for cause in report.error_causes)
    assert (report.requests, report.mismatches) == (48, 0)


def test_it_stops_when_the_service_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(traffic, "PATIENCE", 0.3)
    with (
        Server(f"sqlite:///{tmp_path}/prudent.db") as server,
        pytest.raises(PrudentError, match="Stopped after 0"),
    ):
        simulate(server, plan(), lambda stage: server.kill())


def test_keys(tmp_path):
    with Server(
        f"sqlite:///{tmp_path}/prudent.db", admin_keys="a" * 32, app_keys="b" * 32, read_keys="c" * 32
    ) as server:

        def attempt(key):
            return run.simulate(plan(rounds=1), server.url, key * 32, lambda *_: nullcontext(lambda _: None))

        with pytest.raises(PrudentError, match="takes an admin key"):
            attempt("b")
        assert prudent("simulate", "--rounds", 1, url=server.url, api_key="a" * 32).returncode == 0
        assert attempt("b").requests == 40
        with pytest.raises(PrudentError, match="POST observations got 403"):
            attempt("c")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "start `prudent serve`"),
        (["--population", "nice"], "choose from static"),
        (["--rate", "nan"], "above 0"),
        (["--users", "1000000", "--rounds", "1000"], "at most 10,000,000"),
    ],
)
def test_failure_is_one_clear_line(flags, cause):
    done = prudent("simulate", *flags, url=f"http://127.0.0.1:{free_port()}")
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_game_must_exist_and_have_the_users_responses(server, game):
    with pytest.raises(PrudentError, match="misspelt"):
        simulate(server, plan(game="misspelt"))
    with Client(server.url) as client:
        client.put_game(game, {"payoffs": {"loan": {"repay": 1, "default": -5}}})
    with pytest.raises(PrudentError, match="has default, repay"):
        simulate(server, plan(game=game))
