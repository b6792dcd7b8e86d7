import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from prudent import Client, UnavailableError
from prudent.client import importing
from prudent.core.game import BANKING, BANKING_PAYOFFS
from prudent.files.checked import check_file
from prudent.files.flags import Reading
from tests.cli.in_process import prudent
from tests.support.processes import Server

SAMPLES = Path(__file__).parents[1] / "files" / "samples"
on_sqlite = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


@pytest.fixture
def run(server, game):
    return lambda *arguments, **options: prudent(*arguments, url=server.url, game=game, **options)


@on_sqlite
def test_one_history_saved_three_ways_is_stored_once(client, game, run):
    assert "Checked 4 rows" in run("import", SAMPLES / "clean.csv", "--dry-run").stdout
    first = run("import", SAMPLES / "spreadsheet.csv").stdout
    for fact in ("4 new, 0 already stored", "learn_only: 4 rows", "read as: UTC", "Ids from content"):
        assert fact in first
    flags = ["--user-column", "customer", "--response-column", "outcome", "--time-column", "when"]
    flags += ["--map", "paid=accept", "--map", "chargeback=cheat", "--map", "ignored=skip", "--json"]
    again = json.loads(run("import", "-", *flags, input=(SAMPLES / "own-names.csv").read_text()).stdout)
    assert (again["created"], again["duplicates"]) == (0, 4)
    assert [item.response for item in client.history(game, "007")] == ["accept", "cheat"]


@on_sqlite
def test_a_bad_row_at_the_end_stores_nothing_unless_skipped(client, game, run):
    content = "user_id,response\n" + "alice,accept\n" * 4500 + "alice,chaet\n"
    refused = run("import", "-", input=content)
    assert (refused.returncode, refused.stderr.count("\n"), list(client.log(game))) == (1, 1, [])
    assert "Line 4502" in refused.stderr
    skipped = run("import", "-", "--skip-bad-rows", input=content)
    assert "Skipped line 4502: Unknown response 'chaet'" in skipped.stderr
    assert "digest and line" in skipped.stdout
    assert client.recommend(game, "alice").observations == 4500


@on_sqlite
@pytest.mark.parametrize("others", [0, 500], ids=["whole log", "user by user"])
def test_ids_that_conflict_with_what_is_stored_are_found_first(client, game, run, others):
    client.observe_many(game, [{"user_id": "a", "response": "skip", "learn_only": True}] * others)
    for id in "123":
        client.observe(game, "zoe", "accept", offer="safe", id=id)
    client.correct(game, "zoe", "2", "cheat")
    client.decide(game, "zoe", id="4", offers=["risky"])
    content = "user_id,id,offer,response\n" + "".join(f"bob,{n},safe,skip\n" for n in range(2500))
    content += "zoe,1,safe,accept\nzoe,2,safe,accept\nzoe,3,safe,skip\nzoe,4,safe,skip\n"
    assert "Line 2504: This user's id '3' is stored as" in run("import", "-", input=content).stderr
    assert client.recommend(game, "bob").observations == 0
    summary = json.loads(run("import", "-", "--skip-bad-rows", "--json", input=content).stdout)
    assert (summary["created"], summary["duplicates"], summary["skipped"]) == (2500, 2, 2)


def test_an_app_key_can_import(tmp_path):
    with Server(f"sqlite:///{tmp_path}/db", app_keys="k" * 32) as server:

        def load(response, **key):
            content = f"user_id,id,response\nalice,1,{response}\n"
            return prudent("import", "-", input=content, url=server.url, **key)

        assert "PRUDENT_API_KEY" in load("skip").stderr
        assert "1 new" in load("skip", api_key="k" * 32).stdout
        assert "Nothing was stored" in load("cheat", api_key="k" * 32).stderr


class Narrow(httpx.HTTPTransport):
    """A proxy with a low limit on bodies, which goes down after some batches."""

    batches = 3

    def handle_request(self, request):
        if len(request.content) > 100_000:
            return httpx.Response(413)
        self.batches -= 1
        return super().handle_request(request) if self.batches >= 0 else httpx.Response(502)


@on_sqlite
def test_an_interrupted_import_resumes_in_order(server, client, game, tmp_path):
    responses = [BANKING.responses[n * n % 7 % 3] for n in range(5000)]
    path = tmp_path / "history.csv"
    path.write_text("user_id,response\n" + "".join(f"alice,{response}\n" for response in responses))
    with check_file(path, BANKING, Reading(), datetime.now(UTC)) as history:
        with pytest.raises(UnavailableError, match="1,875 of 5,000 rows"):
            importing.store(Client(server.url, transport=Narrow(), retries=0), game, history, print)
        counts = importing.store(client, game, history, print)
    assert (counts.created, counts.duplicates) == (3125, 1875)
    assert [row.response for row in client.log(game)] == responses


@on_sqlite
def test_a_history_longer_than_a_batch_keeps_its_order(client, game, run):
    # The short second batch of the long user would overtake the first, if the two were sent together.
    users = ["a"] * 2500 + ["b"] * 10_005 + ["c"] * 3
    content = "user_id,id,response\n" + "".join(f"{user},{n},skip\n" for n, user in enumerate(users))
    assert "12,508 new" in run("import", "-", input=content).stdout
    assert [int(row.id) for row in client.log(game)] == list(range(len(users)))


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl.gz"])
def test_a_round_trip_gives_the_same_recommendations(client, game, run, tmp_path, name):
    users = ["=1+1", "'=x", " padded ", "007", "7", "1.0", 'a,"b";c', "Zoë", "-5"]
    client.put_game(game, {"payoffs": BANKING_PAYOFFS | {"-10%": {"accept": 1.234, "cheat": -7, "skip": 0}}})
    moment = "2026-03-13T09:00:00.000001Z"
    for n, user_id in enumerate(users):
        client.observe(game, user_id, "accept", offer="-10%", id=user_id)
        client.observe(game, user_id, "cheat", offer="safe", payoff=-n / 3, observed_at=moment)
        client.observe(game, user_id, "skip", learn_only=True, observed_at=moment)
        client.void(game, user_id, client.observe(game, user_id, "cheat", offer="risky").observation.id)
        client.decide(game, user_id, id="order", offers=["normal"], stake=1.1)
        client.observe(game, user_id, "accept", id="order")
        client.correct(game, user_id, "order", "cheat")
    copy = client.put_game(f"{game}-copy", client.put_game(game, {"payoffs": BANKING_PAYOFFS})).name

    run("export", "--out", tmp_path / name)
    assert "36 new" in run("import", tmp_path / name, "--game", copy).stdout
    assert "0 new, 36 already stored" in run("import", tmp_path / name).stdout
    for user_id in users:
        assert replace(client.recommend(copy, user_id), game=game, revision=3) == client.recommend(
            game, user_id
        )


@on_sqlite
def test_decisions_for_an_auditor(client, game, run):
    given = client.decide(game, "=1+1", id="order-1", offers=["normal", "risky"], stake=2)
    client.observe(game, "=1+1", "cheat", id="order-1")
    [row] = csv.DictReader(io.StringIO(run("export", "--decisions").stdout))
    assert (row["user_id"], row["status"], row["offer"], row["stake"]) == (
        "'=1+1",
        "settled",
        "normal",
        "2.0",
    )
    assert json.loads(row["offers"]) == given.decision.offers
    item = json.loads(run("export", "--decisions", "--json").stdout)
    assert item["recommendation"] == json.loads(row["recommendation"])
    assert item["recommendation"]["observations"] == 0


@on_sqlite
def test_a_failed_export_leaves_nothing(run, tmp_path):
    assert run("export", "--game", "missing", "--out", tmp_path / "log.csv").returncode == 1
    assert (run("export", "--game", "missing").stdout, list(tmp_path.iterdir())) == ("", [])
