import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import httpx
import numpy as np
import pytest

from prudent import Client, UnavailableError
from prudent.cli.lab import load
from prudent.client import importing
from prudent.core.game import BANKING, BANKING_PAYOFFS
from prudent.files.checked import check_file
from prudent.files.flags import Reading
from tests.cli.in_process import prudent
from tests.support.processes import Server, wait_until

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


@on_sqlite
def test_a_file_with_a_bad_row_can_be_imported_again(run):
    content = "user_id,id,offer,response\na,1,safe,accept\na,2,safe,acept\n"
    runs = [run("import", "-", "--skip-bad-rows", "--json", input=content) for _ in range(2)]
    counts = [
        [json.loads(done.stdout)[n] for n in ("rows", "created", "duplicates", "skipped")] for done in runs
    ]
    assert counts == [[1, 1, 0, 1], [1, 0, 1, 1]]


@on_sqlite
def test_a_real_outcome_corrects_what_a_lapse_booked(client, game, run):
    client.put_game(game, {"payoffs": BANKING_PAYOFFS, "decision_days": 1e-9, "on_lapse": {"book": "accept"}})
    for id in "12":
        client.decide(game, "a", id=id, offers=["risky"])
    wait_until(lambda: len(list(client.history(game, "a"))) == 2)
    content = "user_id,id,offer,response\na,1,risky,cheat\na,2,risky,accept\n"
    assert "2 new" in run("import", "-", input=content).stdout
    assert client.recommend(game, "a").balance == -70
    assert "0 new, 2 already stored" in run("import", "-", input=content).stdout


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
        if len(request.content) > 80_000:
            return httpx.Response(413)
        self.batches -= 1
        return super().handle_request(request) if self.batches >= 0 else httpx.Response(502)


@on_sqlite
def test_an_interrupted_import_resumes_in_order(server, client, game, tmp_path):
    responses = [BANKING.responses[n * n % 7 % 3] for n in range(5000)]
    path = tmp_path / "history.csv"
    path.write_text("user_id,response\n" + "".join(f"alice,{response}\n" for response in responses))
    with check_file(path, BANKING, Reading(), datetime.now(UTC)) as history:
        with pytest.raises(UnavailableError, match="3,750 of 5,000 rows"):
            importing.store(Client(server.url, transport=Narrow(), retries=0), game, history, print)
        counts = importing.store(client, game, history, print)
    assert (counts.created, counts.duplicates) == (1250, 3750)
    assert [row.response for row in client.log(game)] == responses


@on_sqlite
def test_a_history_longer_than_a_batch_keeps_its_order(client, game, run):
    # The short second batch of the long user would overtake the first, if the two were sent together.
    users = ["a"] * 5500 + ["b"] * 10_005 + ["c"] * 3
    content = "user_id,id,response\n" + "".join(f"{user},{n},skip\n" for n, user in enumerate(users))
    assert "15,508 new" in run("import", "-", input=content).stdout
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


SHOP = {"payoffs": BANKING_PAYOFFS, "features": {"score": "number", "country": "category"}}
INVOICE = (
    "user_id,response,offer,date,offered_at,stake,probability,score,country\n"
    "a,cheat,normal,2026-03-14,2026-03-01,40,0.5,640,NA\n"
)


@on_sqlite
@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_stakes_times_and_features_go_in_and_out(client, game, run, tmp_path, name):
    copy = client.put_game(f"{game}-copy", client.put_game(game, SHOP)).name
    run("import", "-", input=INVOICE + "b,skip,,2026-03-14\n")
    client.correct(game, "b", next(client.history(game, "b")).id, "cheat", payoff=-7)
    assert run("export", "--out", tmp_path / name).stderr == ""
    run("import", tmp_path / name, "--game", copy)
    a, b = client.log(copy)
    assert (a.payoff, a.offered_at.day, a.probability) == (-1200, 1, 0.5)
    assert a.features == {"score": 640, "country": "NA"}
    assert (b.offer, b.payoff, b.learn_only) == (None, -7, False)
    assert client.correct(copy, "a", a.id, "accept").observation.payoff == 400


@on_sqlite
def test_a_file_that_was_imported_without_its_stakes_adds_nothing(client, game, run):
    client.put_game(game, SHOP)
    unread = [
        f"--ignore-column={name}" for name in ("offered_at", "stake", "probability", "score", "country")
    ]
    run("import", "-", *unread, input=INVOICE)
    again = run("import", "-", input=INVOICE + "b,skip,safe,2026-03-14,,2\n").stdout
    assert "1 new, 1 already stored" in again
    assert "with no stake" in again
    assert "with another stake" in run("import", "-", input=INVOICE + "b,skip,safe,2026-03-14,,3\n").stderr


@on_sqlite
def test_like_orders_of_one_day_in_two_files(client, game, run):
    order = "order_no,user_id,response,date,offer\n{},a,cheat,2026-03-13,risky\n".format
    assert "1 new" in run("import", "-", input=order("A-1")).stdout
    assert "--id-column 'order_no'" in run("import", "-", input=order("B-7")).stderr
    assert "0 new" in run("import", "-", "--id-column", "", input=order("A-1")).stdout
    run("import", "-", "--id-column", "order_no", input=order("B-7"))
    assert client.recommend(game, "a").balance == -200
    many = "order_no,user_id,response,date\n" + "".join(f"{n},u{n},skip,2026-03-13\n" for n in range(5))
    assert [run("import", "-", input=many).returncode for _ in range(2)] == [0, 0]


@on_sqlite
def test_an_import_tells_of_erased_users_and_empty_budgets(client, game, run):
    client.put_game(
        game, {"payoffs": BANKING_PAYOFFS, "budgets": {"daily": {"amount": 50, "refill_days": 1}}}
    )
    content = "user_id,response,offer,date\na,cheat,risky,2026-03-13\nb,skip,safe,2026-03-13\n"
    assert "until they refill: daily" in run("import", "-", input=content).stdout
    client.erase(game, "b")
    assert "erased since: 1 row" in run("import", "-", input=content).stdout


@on_sqlite
def test_an_export_says_that_it_leaves_out_open_decisions(client, game, run, tmp_path):
    client.decide(game, "a", offers=["risky"])
    exported = run("export")
    assert (exported.stdout.count("\n"), "open decisions" in exported.stderr) == (1, True)
    assert run("export", "--decisions", "--out", tmp_path / "d.parquet").stderr == ""
    assert duckdb.sql(f"SELECT status, exposure FROM '{tmp_path}/d.parquet'").fetchall() == [("open", 100)]


@on_sqlite
def test_a_file_and_the_log_give_a_replay_the_same_columns(server, client, game, run, tmp_path, capsys):
    client.put_game(game, SHOP)
    (path := tmp_path / "history.csv").write_text(
        INVOICE.replace("country", "country,note").replace("offer,", "offer,payoff,").replace("al,", "al,-9,")
        + "b,skip,,,2026-03-14,,,,,DE\nb,accept,gone,1,2026-03-13\n"
    )
    run("import", path)
    client.void(game, "c", client.observe(game, "c", "cheat", offer="safe").observation.id)
    of_file, of_log = (vars(load(file, None, server.url, game, Reading()).history) for file in (path, None))
    assert "Columns ignored: 'note'" in capsys.readouterr().err
    np.testing.assert_equal(got := of_file, of_log)
    np.testing.assert_equal(
        [got["lengths"], got["responses"], got["offers"], got["stakes"], got["features"]["country"]],
        [[1, 2], [1, 0, 2], [1, -1, -1], [40, 1, 1], [1, np.nan, 0]],
    )
    assert got["labels"] == {"country": ["DE", "NA"]}
    assert load(None, None, server.url, game, Reading(), lambda _: 2).observations == 3
