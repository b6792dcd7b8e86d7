import json

import pytest

from prudent import Client
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.lab.outlook import outlook
from tests.cli.in_process import prudent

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
    assert "stored nothing" in apply(game, edit, "--dry-run").stdout
    assert f"Changed {game}: revision 2.\nA newcomer is offered safe." in apply(game, edit).stdout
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
