"""`prudent user export` and `erase`."""

import json
import random
import secrets
from functools import partial

import pytest

from prudent.client import Client
from prudent.core.game import BANKING_PAYOFFS
from prudent.errors import ConflictError
from tests.cli import in_process
from tests.support import processes
from tests.support.databases import sql

CARD = "card-4111-of-the-person"


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def prudent(server):
    return partial(in_process.prudent, url=server.url)


@pytest.fixture
def person():
    return f"Zoë/{secrets.token_hex(6)}@example.com"


def leave_traces(client, game, person):
    """Something in every table that can hold a person."""
    parts = {"features": {"card": "id"}, "budgets": {"each": {"amount": 999, "by": "card"}}}
    client.put_game(game, {"payoffs": BANKING_PAYOFFS, **parts, "trial": {"loss_limit": 300, "share": 0.5}})
    client.decide(game, person, id="open", offers=["normal"], features={"card": CARD})
    client.observe(game, person, "accept", offer="risky", id="order", stake=4, features={"card": CARD})
    client.correct(game, person, "order", "cheat")
    client.put_override(game, person, offers=[], reason=f"A chargeback by {person}")


def test_an_export_has_all_that_is_held_in_every_game(client, prudent, game, person, tmp_path):
    leave_traces(client, game, person)
    client.put_override("banking", person, loss_limit=5, reason="Only an override")
    client.observe(game, "someone-else", "cheat", offer="risky", stake=9)
    assert prudent("user", "export", person, "--out", tmp_path / "out.json").returncode == 0
    text = (tmp_path / "out.json").read_text("utf-8")
    banking, own = (held := json.loads(text))["games"]
    assert (banking["override"]["reason"], banking["observations"]) == ("Only an override", [])
    assert (own["balance"], own["trial_payoff"], own["drawn"]) == (-400, -400, {"each": 430})
    assert (own["profile"]["observations"], own["decisions"][0]["features"]) == (1, {"card": CARD})
    assert own["observations"][0]["replaced"][0]["response"] == "accept"
    assert [event["kind"] for event in held["events"]] == ["limit_passed", "override_set", "override_set"]
    assert "someone-else" not in text
    assert (tmp_path / "out.json").stat().st_mode & 0o077 == 0
    nobody = prudent("user", "export", "nobody")
    assert (json.loads(nobody.stdout)["games"], nobody.stderr) == ([], "Nothing is held on nobody.\n")


def test_erasing_asks_first_only_when_money_is_at_stake(client, prudent, game, person):
    leave_traces(client, game, person)
    client.observe("banking", person, "accept", offer="safe")
    for answer in ("n\n", ""):
        asked = prudent("user", "erase", person, input=answer)
        assert asked.returncode == 1
        assert all(words in asked.stderr for words in ("owes 400", "can lose 30", "is blocked", "--yes"))
    assert len(list(client.holdings(person))) == 2
    assert f"from banking, {game}." in prudent("user", "erase", person, input="y\n").stdout
    assert list(client.holdings(person)) == list(client.events(user_id=person)) == []
    client.observe(game, person, "accept", offer="safe")
    assert json.loads(prudent("user", "erase", person, "--json").stdout)["games"] == [game]


def test_an_erasure_lasts_against_retries_and_imports(client, prudent, game, person, tmp_path):
    history = tmp_path / "history.csv"
    rows = "".join(f"{user},safe,accept,2024-03-01T09:00:00Z\n" for user in (person, "other"))
    history.write_text("user_id,offer,response,observed_at\n" + rows, "utf-8")
    client.observe(game, person, "accept", offer="safe", id="undated")
    client.decide(game, person, id="decided")
    prudent("user", "erase", person, "--yes")
    for retry in (
        lambda: client.observe(game, person, "accept", offer="safe", id="undated"),
        lambda: client.observe(game, person, "accept", id="decided"),
        lambda: client.decide(game, person, id="decided"),
        lambda: client.observe(game, person, "accept", offer="safe", observed_at="2024-01-01T00:00:00Z"),
    ):
        with pytest.raises(ConflictError, match="erased"):
            retry()
    for name in (game, "banking"):  # which never knew them
        imported = prudent("import", history, "--game", name)
        assert imported.returncode == 0
        assert "erased" in imported.stdout + imported.stderr
    assert list(client.holdings(person)) == []
    assert client.observe(game, person, "accept", offer="safe").recommendation.observations == 1


def test_pruning_leaves_no_mark(server, client, game, person):
    row = {"offer": "safe", "id": "old", "observed_at": "2001-01-01T00:00:00Z"}
    client.observe(game, person, "accept", **row)
    marks = sql(server.database_url, "SELECT count(*) FROM erasures")
    processes.prudent("prune", "--inactive-days", 0, "--game", game, database_url=server.database_url)
    assert list(client.holdings(person)) == []
    assert sql(server.database_url, "SELECT count(*) FROM erasures") == marks
    assert client.observe(game, person, "accept", **row).recommendation.observations == 1


def test_on_sqlite_no_file_holds_an_erased_id(tmp_path):
    """Rows in random order make pages split, which leaves stale copies of some ids in their unused parts."""
    rng = random.Random(0)
    people = [f"person-{rng.getrandbits(64):016x}" for _ in range(300)]

    def on_disk():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    with (
        processes.Server(f"sqlite:///{tmp_path}/prudent.db", workers=2) as server,
        Client(server.url) as client,
    ):
        leave_traces(client, "shop", people[0])
        leave_traces(client, "deleted", people[0])
        for _ in range(100):
            rows = [{"user_id": u, "offer": "safe", "response": "skip"} for u in rng.sample(people, 40)]
            client.observe_many("banking", rows)
        client.delete_game("deleted", with_users=True)
        assert in_process.prudent("user", "erase", people[0], "--yes", url=server.url).returncode == 0
        assert (people[0].encode() in on_disk(), CARD.encode() in on_disk()) == (False, False)
        for person in people[1:40]:
            assert person.encode() in on_disk()
            client.erase_everywhere(person)
            assert person.encode() not in on_disk()
        assert person not in server.log
