import csv
import json
import secrets

import pytest

from prudent import Client
from prudent.core.game import BANKING, BANKING_PAYOFFS
from prudent.lab import backtest
from prudent.lab.history import History
from prudent.lab.populations import draw
from tests import oracle
from tests.cli.in_process import prudent
from tests.lab.histories import COUNTRIES, SHOP, orders

USERS = draw("long-con", 40, 100, seed=0)
ROWS = [(f"user{user:02}", USERS.respond(user, i, None)) for i in range(100) for user in range(40)]


def answer(*arguments, **settings):
    run = prudent(*arguments, "--json", **settings)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def payoffs(report):
    return {row["agent"]: row["payoff_per_observation"] for row in report["results"]}


def expected(delay=0):
    results = backtest.run(BANKING, History.of_rounds(USERS.responses), delay).results
    return {result.agent: result.payoff_per_observation for result in results}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("who,response\n" + "".join(f"{user},{b}\n" for user, b in ROWS))
    (tmp_path / "empty.csv").write_text("user_id,response\n")
    (tmp_path / "game.json").write_text(json.dumps({"payoffs": BANKING_PAYOFFS}), "utf-8-sig")
    return tmp_path


@pytest.fixture
def service(servers):
    server = servers("sqlite")
    with Client(server.url) as client:
        client.put_game(name := f"game-{secrets.token_hex(4)}", BANKING)
        yield client, name, ["--url", server.url, "--game", name]


FILES = ["log.csv", "--game-file", "game.json", "--user-column", "who"]


def test_experiment_writes_its_figures_and_data(tmp_path):
    report = answer("experiment", "--users", 50, "--population", "stepping", "--out", tmp_path)
    assert {path.stem[:8] for path in tmp_path.glob("figure*.png")} == {"figure-3", "figure-4", "figure-7"}
    rows = list(csv.DictReader((tmp_path / "rounds.csv").read_text().splitlines()))
    for result in report["results"]:
        total = sum(float(row["payoff"]) for row in rows if row["agent"] == result["agent"])
        assert (result["population"], result["payoff"]) == ("stepping", pytest.approx(total))


def test_experiment_runs_a_pilot_tunes_and_serves():
    report = answer("experiment", "--users", 20, "--population", "strategic", "--pilot", 60, "--rounds", 30)
    totals = {row["agent"]: row["payoff"] for row in report["results"]}
    assert totals["tuned"] == totals["oracle"] > totals["adaptive"]


def test_backtest_of_a_file_needs_no_service(folder):
    assert payoffs(answer("backtest", *FILES, "--delay", 5)) == expected(delay=5)
    text = prudent("backtest", *FILES, "--out", "plots").stdout
    assert "4,000 observations of 40 users" in text
    assert "whatever the offer" in text
    assert "known at once" in text
    assert (folder / "plots" / "calibration.png").exists()


def test_tune_writes_a_game_that_backtest_reads(folder):
    assert "Best: " in prudent("tune", *FILES, "--out", "game.json").stdout
    assert payoffs(answer("backtest", *FILES))["game"] > expected()["adaptive"]
    assert json.loads((folder / "game.json").read_text()).keys() - {"budgets"} == {"payoffs", "model"}


def test_tune_applies_what_it_learns_from_the_services_log(service):
    client, name, flags = service
    client.observe_many(name, [{"user_id": user, "response": b, "learn_only": True} for user, b in ROWS])
    client.void(name, "user00", client.observe(name, "user00", "cheat", offer="safe").observation.id)
    assert payoffs(answer("backtest", *flags)) == expected()

    report = answer("tune", *flags, "--apply", "--choose", "adaptive-fitted")
    assert report["applied_revision"] == client.get_game(name).revision == 2
    history = [b for user, b in ROWS if user == "user07"]
    confidence = oracle.recommend(report["game"], history)["confidence"]
    assert client.recommend(name, "user07").confidence == pytest.approx(confidence)

    again = answer("tune", *flags, "--apply")
    assert (again["chosen"], client.get_game(name).revision) == ("game", 2)


def test_tune_starts_a_trial_and_keeps_the_rest_of_the_game(service):
    client, name, flags = service
    before = client.put_game(name, BANKING.bare(decision_days=7, on_lapse="release", loss_limit="off")).bare()
    client.observe_many(name, [{"user_id": user, "response": b, "learn_only": True} for user, b in ROWS])
    assert "Started a trial on 20% of the users" in prudent("tune", *flags, "--trial", 0.2).stdout
    after = client.get_game(name).bare()
    assert (after.trial.share, after.trial.model.kind, after.bare(trial={})) == (0.2, "adaptive", before)
    assert "has a trial already" in prudent("tune", *flags, "--trial", 0.5).stderr


@pytest.fixture
def shop(folder):
    """Newest first, with a column that is no feature, and a feature that was filled in afterwards."""
    history = orders(0, size=3000)
    times = [times.astype("datetime64[us]") for times in (history.offered_at, history.observed_at)]
    rows = zip(
        history.owners, history.responses, *times, history.stakes, *history.features.values(), strict=True
    )
    lines = [
        f"{user},{SHOP.responses[b]},{offered}Z,{observed}Z,{stake},"
        f"{score},{COUNTRIES[int(country)]},{b * stake},x"
        for user, b, offered, observed, stake, score, country, *_ in sorted(rows, key=lambda row: row[3])[
            ::-1
        ]
    ]
    header = "user_id,response,offered_at,observed_at,stake,score,country,noise,note"
    (folder / "orders.csv").write_text("\n".join([header, *lines]))
    (folder / "shop.json").write_text(SHOP.model_dump_json(exclude_none=True))
    return history, ["orders.csv", "--game-file", "shop.json"]


def test_backtest_reads_stakes_and_times_and_says_what_it_ignored(shop):
    history, flags = shop
    wanted = {result.agent: result.payoff_per_observation for result in backtest.run(SHOP, history).results}
    del wanted["strategies"]  # its draws go by the order of the users
    found = payoffs(answer("backtest", *flags))
    assert {agent: found[agent] for agent in wanted} == pytest.approx(wanted)
    run = prudent("backtest", *flags)
    assert "note" in run.stderr
    assert all(
        text in run.stdout for text in ("always-prepay", "500 (now)", "at its offered_at", "its stake")
    )


def test_tune_asks_about_a_leak_and_then_lists_inputs_and_writes_a_budget(shop):
    _, flags = shop
    assert "'noise' all but gives away unpaid" in prudent("tune", *flags).stderr
    assert next(iter(answer("tune", *flags, "--trust-feature", "noise")["importance"])) == "noise"
    text = prudent("tune", *flags, "--ignore-feature", "Noise", "--out", "shop.json").stdout
    assert all(part in text for part in ("Best: context", "Importance", "also gets a budget"))
    assert "total: at most" in prudent("backtest", *flags).stdout


def test_a_backtest_with_a_delay_earns_what_the_service_does(service):
    client, name, flags = service
    habits = {"kind": "adaptive", "after": {"accept": {"hazard": 0.01}}}
    client.put_game(name, {"payoffs": BANKING_PAYOFFS, "model": habits})
    responses, delay, offers = ["accept"] * 25 + ["cheat"] * 15, 6, []
    for i in range(len(responses) + delay):
        if i < len(responses):
            offers.append(client.decide(name, "ann", id=i).recommendation.offer)
        if i >= delay:
            client.observe(name, "ann", responses[i - delay], id=i - delay)

    game = answer("backtest", *flags, "--delay", delay)["results"][0]
    assert game["payoff_per_observation"] == client.recommend(name, "ann").balance / 40
    assert game["offers"] == {offer: offers.count(offer) / 40 for offer in BANKING_PAYOFFS}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["experiment", "--population", "nobody"], "Unknown population"),
        (["experiment", "--loss-limit", "nan"], "loss_limit"),
        (["backtest", "empty.csv", "--game-file", "game.json"], "empty.csv has no observations"),
        (["backtest", "log.csv", "--game-file", "log.csv"], "log.csv: Invalid JSON"),
        (["backtest", "--user-column", "who"], "need a FILE"),
        (["tune", *FILES, "--apply"], "cannot go with --game-file"),
        (["tune", *FILES, "--trial", "1"], "between 0 and 1"),
        (["tune", *FILES, "--choose", "best"], "one of game, constant"),
        (["tune", *FILES, "--ignore-feature", "age"], "Unknown feature 'age'"),
        (["tune", *FILES, "--out", "log.csv"], "would be lost"),
    ],
)
def test_a_mistake_is_named(folder, arguments, cause):
    run = prudent(*arguments)
    assert run.returncode == 1
    assert cause in run.stderr.splitlines()[-1]
