import json

import pytest

from prudent import Client
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.lab.outlook import outlook
from tests.cli.in_process import prudent
from tests.support.games import FEATURES, TRUSTING, WITH_CONTEXT

LOANS = {"approve": {"repay": 10, "default": -100}, "decline": {"repay": 0, "default": 0}}


@pytest.fixture
def server(servers):
    return servers("sqlite")


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def apply(server):
    return lambda name, body, *flags: prudent(
        "game", "apply", name, "-", *flags, input=json.dumps(body), url=server.url
    )


def test_what_show_prints_can_be_edited_and_applied(server, client, game, apply):
    edit = json.loads(prudent("game", "show", game, url=server.url).stdout) | {"loss_limit": 1234.5}
    effect = "\n  loss_limit: 300 -> 1,234.5\nA newcomer is offered safe."
    assert f"Checked {game}, and stored nothing.{effect}" in apply(game, edit, "--dry-run").stdout
    assert f"Changed {game}: revision 2.{effect}" in apply(game, edit).stdout
    assert f"Kept {game}: revision 2." in apply(game, edit).stdout
    listed = prudent("game", "list", url=server.url).stdout.splitlines()
    assert next(line for line in listed if line.startswith(f"{game} ")).split()[-2:] == ["1,234.5", "2"]

    stale = apply(game, edit | {"loss_limit": 1})
    assert (stale.returncode, client.get_game(game).loss_limit) == (1, 1234.5)
    assert "--force" in stale.stderr
    assert json.loads(apply(game, edit | {"loss_limit": 1}, "--force", "--json").stdout)["revision"] == 3


@pytest.mark.parametrize("origin", [{"name": "another", "revision": 1}, {"revision": 9}])
def test_a_revision_from_another_game_or_service_guards_nothing(client, game, apply, origin):
    client.put_game(game, {"payoffs": BANKING_PAYOFFS, "loss_limit": 1})
    assert apply(game, {"payoffs": BANKING_PAYOFFS, "loss_limit": 2, "name": game, **origin}).returncode == 0
    assert client.get_game(game).loss_limit == 2


def test_a_game_that_declines_everyone_is_plain_to_see_and_the_cure_works(client, game, apply):
    printed = apply(game, {"payoffs": LOANS}).stdout
    assert "decline everyone for ever" in printed
    assert "prudent tune" in printed
    cure = json.loads("{" + next(line for line in printed.splitlines() if '"model"' in line) + "}")
    assert "Warning" not in apply(game, {"payoffs": LOANS, **cure}).stdout
    assert client.recommend(game, "newcomer").offer == "approve"


def test_raising_a_limit_keeps_a_tuned_model_and_a_dry_run_knows_it(client, game, apply):
    client.put_game(game, {"payoffs": BANKING_PAYOFFS, "model": TRUSTING, "decision_days": 7})
    edit = {"payoffs": BANKING_PAYOFFS, "loss_limit": 500}
    dry, real = (apply(game, edit, *flags).stdout.splitlines() for flags in (["--dry-run"], []))
    assert dry[1:] == real[1:]
    assert real[1:4] == [
        "  loss_limit: 300 -> 500",
        "  The file leaves out model, decision_days, so what is stored stays.",
        "A newcomer is offered risky.",
    ]
    dry, real = (apply(game, {"payoffs": LOANS}, *flags) for flags in (["--dry-run"], []))
    assert (dry.returncode, dry.stderr) == (1, real.stderr)
    assert "leaves out model" in dry.stderr


def test_what_differs_is_short_enough_to_read(game, apply):
    payoffs = BANKING_PAYOFFS | {"safe": {"accept": 1, "cheat": 0, "skip": 0.5}}
    tuned = {"payoffs": payoffs, "model": WITH_CONTEXT, "features": FEATURES, "on_lapse": "release"}
    assert json.loads(apply(game, tuned, "--json").stdout)["changes"] == [
        "payoffs.safe.accept: 0.5 -> 1",
        "model: logloss -> adaptive with a context",
        "on_lapse: not set -> release",
        'features: not set -> {"score": "number", "country": "category", "card": "id"}',
    ]
    other = WITH_CONTEXT | {"hazard": 0.1, "context": WITH_CONTEXT["context"] | {"corrections": {}}}
    changes = json.loads(apply(game, tuned | {"model": other}, "--json").stdout)["changes"]
    assert changes == ["model.hazard: 0.02 -> 0.1", "model.context: changed"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, 'One new id can take up to 300, and a thousand can take 300,000. To bound that, add "budgets".'),
        ({"loss_limit": "off"}, "Nothing bounds what one new id can take, or a thousand."),
        ({"loss_limit": 0}, "No id can cost more than it has earned you."),
        ({"trial": {"loss_limit": 500, "share": 0.1}}, "up to 500, and a thousand can take 500,000."),
        (
            {"budgets": {"daily": {"amount": 5000, "refill_days": 1}, "ever": {"amount": 1e6}}},
            "up to 300, and a thousand can take 5,000: the budget daily, which refills over a day.",
        ),
        (
            {"budgets": {"cards": {"amount": 200, "by": "card"}}, "features": FEATURES},
            "a thousand can take 300,000.\nEach card can take 200: the budget cards, which never refills.",
        ),
        # The offers are worth -100, -30 and 0 to a newcomer.
        ({"explore": 0.3}, "30% of decisions explore. By the model's values that is expected to cost 13 a"),
        ({"explore": 0.3, "loss_limit": 50}, "expected to cost 4.5 a decision for a newcomer"),
    ],
)
def test_it_says_what_can_be_lost(game, apply, settings, said):
    assert said in apply(game, {"payoffs": BANKING_PAYOFFS, **settings}).stdout


def test_a_budget_too_small_for_any_newcomer_is_named_as_the_cause(game, apply):
    loans = {"payoffs": {"approve": LOANS["approve"]}, "budgets": {"all": {"amount": 99}}}
    assert 'A budget withholds every offer from a newcomer.\nRaise the "amount" of every budget to 100' in (
        apply(game, loans).stdout
    )
    assert "Warning" not in apply(game, loans | {"budgets": {"all": {"amount": 100}}}).stdout


def test_a_game_that_explores_is_not_stuck(game, apply):
    assert "Warning" not in apply(game, {"payoffs": LOANS, "explore": 0.05}).stdout


def test_a_bad_game_is_refused_by_its_field(game, apply):
    assert apply(game, {"payoffs": LOANS, "los_limit": 5}).stderr == "Error: -: los_limit: Unknown field\n"


@pytest.mark.parametrize("settings", [{}, {"model": {"kind": "adaptive"}}, {"loss_limit": 10}])
def test_the_unlock_counts_are_the_services(client, game, settings):
    ahead = outlook(client.put_game(game, {"payoffs": BANKING_PAYOFFS, **settings}))
    offers = [client.recommend(game, "alice").offer]
    while offers[-1] != "risky":
        offers.append(client.observe(game, "alice", "accept", offer=offers[-1]).recommendation.offer)
    made = {offer: offers.index(offer) for offer in offers if offer != ahead.newcomer_offer}
    assert made == {offer: n for offer, n in ahead.unlocks.items() if offer not in ahead.passed_over}
    assert not ahead.stuck


@pytest.mark.parametrize(
    ("settings", "first", "limit", "needs_model"),
    [
        ({"payoffs": LOANS, "loss_limit": 50}, "decline", 100, True),
        ({"payoffs": {"approve": LOANS["approve"]}, "loss_limit": 50}, None, 100, False),
        ({"payoffs": BANKING_PAYOFFS, "model": {"kind": "fixed", "confidence": 0}}, "safe", None, True),
    ],
)
def test_the_cure_fits_the_cause(settings, first, limit, needs_model):
    ahead = outlook(Game(**settings))
    assert (ahead.stuck, ahead.newcomer_offer, ahead.needed_loss_limit) == (True, first, limit)
    assert bool(ahead.needed_model) == needs_model
    cured = settings | {"loss_limit": limit} | ({"model": ahead.needed_model} if needs_model else {})
    assert not outlook(Game(**cured)).stuck
