"""What a newcomer sees: an empty service, and the demo."""

import shlex
import signal

import pytest

from prudent.lab.populations import POPULATIONS
from tests.console.reading import commands, get, listed, part, table, text, tiles
from tests.support.processes import Server, prudent, wait_until


def run(command, folder=None):
    """As printed, with no setting that says where the service is."""
    result = prudent(*shlex.split(command)[1:], cwd=folder)
    assert result.returncode == 0, result.stderr


def test_an_empty_service_shows_commands_that_work(tmp_path):
    with Server(f"sqlite:///{tmp_path}/empty.db") as server:
        usual = commands(get(server, "/", headers={"host": "localhost:8000"}))
        assert usual[0] == "prudent observe alice accept --offer=safe --game=banking"
        assert commands(get(server, "/"))[:2] == [f"{command} --url={server.url}" for command in usual[:2]]
        server.http.delete("/v1/games/banking").raise_for_status()
        definition, apply = commands(get(server, "/"))
        (tmp_path / "game.json").write_text(definition)
        run(apply, tmp_path)
        run(commands(get(server, "/"))[0])
        assert tiles(get(server, "/"))["Users"] == "1"
        assert commands(get(server, "/")) == []


def test_the_command_quotes_a_games_names(servers):
    server = servers("sqlite")
    payoffs = {"it's $5; off": {"-1 day": 1, "no": -1}}
    server.http.put("/v1/games/-quoted", json={"payoffs": payoffs}).raise_for_status()
    run(commands(get(server, "/games/-quoted"))[0])
    assert tiles(get(server, "/games/-quoted"))["Total payoff"] == "1.00"


@pytest.fixture
def demo(tmp_path, monkeypatch):
    """Its temporary files, and the database that it must leave alone, would all be in `tmp_path`."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    server = Server(f"sqlite:///{tmp_path}/real.db", "--demo")
    yield server
    server.kill()


def test_the_demo_shows_everything_and_leaves_nothing(demo, tmp_path):
    demo.start()
    for game in "banking", "banking-adaptive":
        users = demo.http.get(f"/v1/games/{game}/users?limit=1000").json()["items"]
        assert len(users) == 240
        assert {user["user_id"].rpartition("-")[0] for user in users} == set(POPULATIONS) - {"ring"}
        page = get(demo, f"/games/{game}")
        assert all(listed(page, section) for section in ("least-trusted", "largest-losses", "held"))
    page = get(demo, "/games/banking/users/takeover-03")
    assert table(page, "decisions")
    assert table(page, "corrections")
    assert len({row[6][:10] for row in table(page, "observations")}) > 42

    shop = get(demo, "/games/shop")
    assert "The trial is better" in text(part(shop, "trial"))
    assert "The budget weekly ran out" in text(get(demo, "/games/shop/events"))
    assert table(shop, "overdue")
    assert [f">r{revision}<" in part(shop, "payoff") for revision in (2, 3, 4)] == [True] * 3
    ring = demo.http.get("/v1/games/shop/decisions?limit=10000&status=void").json()["items"]
    stopped_by = {limit for decision in ring for limit in decision["recommendation"]["withheld_by"].values()}
    assert stopped_by >= {"per-card", "weekly"}
    assert listed(get(demo, "/games/shop/model"), "inputs")[0].startswith("bureau_score")
    customer = get(demo, "/games/shop/users/customer-001")
    assert "Trade account" in part(customer, "override")
    assert "bureau_score was" in table(customer, "decisions")[0][6]
    assert demo.stop() == 0
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_the_demo_leaves_nothing_when_stopped_while_filling(demo, tmp_path, stop):
    demo.start(wait=False, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL))
    wait_until(lambda: sum(file.stat().st_size for file in tmp_path.glob("*/demo.db")) > 100_000, 180)
    demo.process.send_signal(stop)
    demo.process.wait(60)
    assert list(tmp_path.iterdir()) == []
    assert "Traceback" not in demo.log


def test_the_demo_refuses_a_database(tmp_path):
    result = prudent("serve", "--demo", "--database-url", f"sqlite:///{tmp_path}/real.db")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "Leave out --database-url" in result.stderr
