import asyncio
import inspect
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone

import pytest

from prudent import AsyncClient, Client, ConflictError, Game, InvalidError, NotFoundError
from prudent.client.games import changes_nothing
from prudent.core.game import BANKING_PAYOFFS
from prudent.schemas.replies import StoredGame
from tests.support.games import FEATURES, TRUSTING, WITH_CONTEXT


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


def test_observations_from_first_to_erasure(client, game):
    moment = datetime(2026, 3, 13, 9, 0, 0, 123456, tzinfo=UTC)
    first = client.observe(game, 7, "accept", offer="risky", payoff=12.5, observed_at=moment).observation
    assert (first.user_id, first.payoff, first.observed_at) == ("7", 12.5, moment)
    rows = ({"user_id": user_id, "response": "accept", "offer": "normal"} for user_id in ["7", "7", "bob"])
    assert client.observe_many(game, rows).created == 3
    assert [item.balance for item in client.history(game, 7, page_size=2)] == [12.5, 22.5, 32.5]

    assert client.correct(game, 7, first.id, "cheat", payoff=-50).recommendation.balance == -30
    assert client.void(game, 7, first.id).recommendation.balance == 20
    assert [row.void for row in client.log(game, page_size=1)] == [True, False, False, False]
    assert [user.user_id for user in client.users(game, sort="balance", page_size=1)] == ["bob", "7"]
    assert [user.user_id for user in client.users(game, order="desc", min_observations=2)] == ["7"]
    assert client.recommend_many(game, ["bob", 7]).items == [client.recommend(game, u) for u in ["bob", 7]]

    assert client.erase(game, 7) is None
    with pytest.raises(NotFoundError):
        client.erase(game, 7)


def test_decisions(client, game):
    decision = client.decide(game, "alice", offers=["normal"], stake=2).decision
    client.decide(game, "bob", id="order-1")
    assert client.recommend(game, "alice").exposure == 60
    assert client.observe(game, "alice", "accept", id=decision.id).observation.payoff == 20
    assert client.void(game, "bob", "order-1").decision.status == "void"
    assert [item.status for item in client.decisions(game, page_size=1)] == ["settled", "void"]
    assert [item.recommendation.offer for item in client.decisions(game, "alice")] == ["normal"]


def test_features_and_the_terms_of_an_outcome(client, game):
    client.put_game(game, {"payoffs": BANKING_PAYOFFS, "features": FEATURES, "model": WITH_CONTEXT})
    known = {"score": 560.5, "country": "a&b=[c] é", "card": None}
    given = client.recommend(game, 7, features=known, explain=True)
    assert given.reasons[0].value == 560.5
    assert client.recommend_many(game, [7], features={7: known}, explain=True).items == [given]
    decided = client.decide(game, 7, id="d", features=known)
    assert decided.recommendation == given

    moment = datetime(2026, 3, 13, tzinfo=timezone(timedelta(hours=2)))
    terms = {"offer": "risky", "stake": 2, "offered_at": moment, "probability": 0.5}
    row = client.observe(
        game, 7, "accept", id="d", override=True, features={"card": "c"}, **terms
    ).observation
    assert {name: getattr(row, name) for name in terms} == terms
    assert row.features == known | {"card": "c"}
    periods = [{"since": moment}, {"until": moment}, {"status": "settled"}, {"status": "open"}]
    assert [len(list(client.decisions(game, **period))) for period in periods] == [1, 0, 1, 0]


def test_budgets_and_overrides(client, game):
    budgets = {"cards": {"amount": 150, "by": "card"}}
    client.put_game(game, {"payoffs": BANKING_PAYOFFS, "features": FEATURES, "budgets": budgets})
    client.decide(game, "u", offers="risky", features={"card": 17})
    assert [level.left for value in (17, "18") for level in client.budgets(game, value=value)] == [50, 150]
    assert client.refill_budget(game, "cards", value=17).left == 150

    blocked = client.put_override(game, "a/b", offers=[], reason="Fraud")
    trusted = client.put_override(game, 7, loss_limit="off", until="2999-01-01T00:00:00Z", reason="A bank")
    assert list(client.overrides(game, page_size=1)) == [trusted, blocked]
    assert (client.get_override(game, "a/b"), client.recommend(game, "a/b").offer) == (blocked, None)
    client.delete_override(game, "a/b")
    with pytest.raises(NotFoundError):
        client.get_override(game, "a/b")


def test_a_game_object_sends_only_what_it_states(client, game):
    rules = {"model": TRUSTING, "decision_days": 7, "trial": {"loss_limit": 1, "share": 0.5}}
    tuned = client.put_game(game, Game(payoffs=BANKING_PAYOFFS, **rules))
    edit = Game(payoffs=BANKING_PAYOFFS, loss_limit=900)
    assert not changes_nothing(edit, tuned)
    raised = client.put_game(game, edit)
    assert raised.bare() == tuned.bare(loss_limit=900)
    assert changes_nothing(edit, raised)
    assert client.put_game(game, Game(payoffs=BANKING_PAYOFFS, trial={})).trial is None


def test_games(client, game):
    name = f"{game}-copy"
    created = client.put_game(name, client.get_game(game), if_revision=0)
    changed = client.put_game(name, Game(payoffs=BANKING_PAYOFFS, loss_limit=5), if_revision=1)
    for stale in (0, 1):
        with pytest.raises(ConflictError):
            client.put_game(name, {"payoffs": BANKING_PAYOFFS, "loss_limit": 6}, if_revision=stale)
    assert (client.get_game(name, revision=1), client.get_game(name)) == (created, changed)
    assert changed in client.games(page_size=2)

    client.observe(name, "alice", "skip", learn_only=True)
    with pytest.raises(ConflictError):
        client.delete_game(name)
    with pytest.raises(ConflictError, match="is at revision 2"):
        client.delete_game(name, with_users=True, if_revision=1)
    client.delete_game(name, with_users=True, if_revision=2)
    with pytest.raises(NotFoundError):
        client.get_game(name)


def test_the_async_client_gives_the_same_answers(server, client, game):
    async def play():
        async with AsyncClient(server.url) as other:
            await asyncio.gather(*(other.observe(game, "alice", "accept", offer="safe") for _ in range(10)))
            with pytest.raises(NotFoundError):
                await other.erase(game, "bob")
            return await other.recommend(game, "alice"), [row async for row in other.log(game, page_size=3)]

    recommendation, log = asyncio.run(play())
    assert (recommendation, log) == (client.recommend(game, "alice"), list(client.log(game)))
    assert len(log) == 10


def test_each_awkward_id_is_its_own_user(client, game):
    ids = [
        "a",
        "a/",
        "/a",
        "a/../a",
        "a/observations",
        "a?b",
        "a#b",
        "a%2Fb",
        "a/b",
        "%",
        "a+b",
        "a b",
        "...",
        "é",
    ]
    for user_id in ids:
        assert client.observe(game, user_id, "skip", learn_only=True).observation.user_id == user_id
    for user_id in ids:
        assert client.recommend(game, user_id).observations == 1
        client.erase(game, user_id)
    assert list(client.users(game)) == []


@pytest.mark.parametrize("user_id", ["", ".", "..", "a\n", "\ud800", "x" * 257, None, True, 1.5])
def test_an_id_that_would_change_the_url_is_never_sent(client, game, user_id):
    with pytest.raises(InvalidError) as refusal:
        client.erase(game, user_id)
    assert refusal.value.field == "user_id"
    assert client.get_game(game).revision == 1


@pytest.mark.parametrize("name", ["", "..", "Banking", "banking/users/alice", "banking?confirm=banking"])
def test_nor_is_such_a_game_name(client, name):
    with pytest.raises(InvalidError, match="lower-case"):
        client.delete_game(name)


def test_no_offers_is_not_all_offers_and_a_string_is_one(client, game):
    assert client.recommend(game, "alice", offers="risky").offer == "risky"
    with pytest.raises(InvalidError, match="at least one"):
        client.recommend(game, "alice", offers=[])


@pytest.mark.parametrize(
    "fields",
    [{"payoff": float("nan")}, {"observed_at": datetime.fromisoformat("2026-03-13")}, {"id": "\ud800"}],
)
def test_a_bad_value_is_refused_rather_than_dropped(client, game, fields):
    with pytest.raises(InvalidError):
        client.observe(game, "alice", "skip", offer="safe", **fields)
    assert list(client.log(game)) == []


def test_an_error_carries_the_problem(client, game):
    rows = [{"user_id": "alice", "response": response, "offer": "safe"} for response in ["skip", "chaet"]]
    with pytest.raises(InvalidError) as refusal:
        client.observe_many(game, rows)
    error = refusal.value
    assert (error.status, error.code, error.field, error.row) == (422, "unknown_response", "response", 1)
    assert error.choices == ["accept", "cheat", "skip"]


def test_settings_come_from_the_environment_but_a_proxy_never_sees_local_calls(server, monkeypatch):
    monkeypatch.setenv("PRUDENT_URL", server.url)
    monkeypatch.setenv("PRUDENT_API_KEY", "")
    monkeypatch.setenv("HTTP_PROXY", server.url.replace("http", "https"))
    with Client(retries=0) as client:
        assert client.ready().status == "ok"


def test_methods_keep_their_help():
    assert "stake" in inspect.signature(Client.recommend).parameters
    assert "offer to make" in AsyncClient.recommend.__doc__
    assert inspect.signature(Client.get_game).return_annotation is StoredGame
    assert inspect.signature(Client.games).return_annotation == Iterator[StoredGame]


@pytest.mark.parametrize(
    ("module", "also"), [("prudent import Client", set()), ("prudent.cli import main", {"httpx"})]
)
def test_importing_loads_nothing_heavy(module, also):
    code = f"from {module}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & {"numpy", "numba", "fastapi", "sqlalchemy", *also}
