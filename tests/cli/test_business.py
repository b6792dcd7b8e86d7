"""`prudent report`, `trial`, `events`, and `game history` and `rollback`."""

import json
import subprocess
from datetime import datetime, timedelta
from functools import partial

import pytest

from tests.cli import in_process
from tests.support.processes import PRUDENT, Server, environment


@pytest.fixture
def prudent(server, game):
    return partial(in_process.prudent, url=server.url, game=game)


def test_a_report_is_a_table_with_a_total(api, prudent):
    assert "Nothing has happened" in prudent("report").stdout
    api.observe("u", "accept", "risky", stake=100, observed_at="2024-03-01T09:00:00Z")
    api.observe("u", "cheat", "normal", observed_at="2024-03-02T09:00:00Z")
    rows = [line.split()[:3] for line in prudent("report").stdout.splitlines()[2:]]
    assert rows == [
        ["2024-03-01", "1", "3,000.00"],
        ["2024-03-02", "1", "-30.00"],
        ["Total", "2", "2,970.00"],
    ]
    for until, offers in {"2024-03-02": ["normal", "risky"], "2024-03-02T00:00": ["risky"]}.items():
        items = json.loads(prudent("report", "--by", "offer", "--until", until, "--json").stdout)["items"]
        assert [row["offer"] for row in items] == offers
    assert "--since 'soon'" in prudent("report", "--since", "soon").stderr


def test_a_period_means_the_same_to_every_command(api, game, prudent):
    def answer(*arguments):
        return json.loads(prudent(*arguments, "--json").stdout)

    prudent("decide", "u")
    day = datetime.fromisoformat(answer("decisions")["items"][0]["decided_at"]).date()
    before, after = day - timedelta(1), day + timedelta(1)
    for flags, found in {
        ("--since", day, "--until", day): 1,
        ("--until", f"{day:%Y%m%d}"): 1,
        ("--until", "9999-12-31"): 1,
        ("--until", f"{after}T00:00"): 1,
        ("--until", f"{day}T00:00"): 0,
        ("--until", before): 0,
        ("--since", after): 0,
    }.items():
        assert [len(answer(command, *flags)["items"]) for command in ("report", "decisions")] == [found] * 2
    assert [bool(answer("events", "--game", game, "--since", d)["items"]) for d in (before, after)] == [1, 0]
    assert answer("user", "block", "u", "--reason", "r", "--until", day)["until"] == f"{after}T00:00:00Z"


def test_a_trial_is_started_shown_and_promoted(api, game, prudent):
    assert "no trial running" in prudent("trial", "show").stderr
    assert "Say what to try" in prudent("trial", "start").stderr
    assert "is not JSON" in prudent("trial", "start", "--model", "-", input="{").stderr
    started = prudent(
        "trial", "start", "--model", "-", "--loss-limit", "500", input='{"model": {"kind": "adaptive"}}'
    )
    assert "20% of the users" in started.stdout
    assert "loss_limit: 300 -> 500" in started.stdout
    assert "has a trial already" in prudent("trial", "start", "--loss-limit", "off").stderr
    assert "Too early to tell" in prudent("trial", "show").stdout
    assert f"prudent game rollback {game} 2" in prudent("trial", "promote").stdout
    stored = api.http.get(api.game).json()
    assert (stored["model"]["kind"], stored["loss_limit"], "trial" in stored) == ("adaptive", 500, False)


def test_a_trial_that_did_worse_is_not_promoted_by_mistake(api, prudent):
    before = api.http.get(api.game).json()
    prudent("trial", "start", "--loss-limit", "off", "--share", "0.5")
    given = api.http.post(api.game + "/recommendations", json={"user_ids": list(range(300))}).json()["items"]
    responses = {"trial": "cheat", "control": "accept"}
    api.batch([{"user_id": r["user_id"], "offer": "normal", "response": responses[r["arm"]]} for r in given])
    assert "The trial is worse: it has earned 40.00 less a user" in prudent("trial", "promote").stderr
    assert json.loads(prudent("trial", "stop", "--json").stdout)["difference"] == -40
    assert api.http.get(api.game).json() == before | {"revision": 3}


def test_history_shows_what_changed_and_rollback_undoes_it(api, game, prudent):
    assert "never been changed" in prudent("game", "rollback", game).stderr
    api.put(loss_limit=50, explore=0.1)
    undone = prudent("game", "rollback", game).stdout
    assert "Restored revision 1" in undone
    assert "explore: 0.1 -> not set" in undone
    assert "already as it was" in prudent("game", "rollback", game, 1).stdout
    lines = prudent("game", "history", game).stdout.splitlines()
    assert [line[:11] for line in lines[::3]] == ["Revision 3,", "Revision 2,", "Revision 1,"]
    assert (lines[4], lines[-1]) == ("  loss_limit: 300 -> 50", "  created")
    [latest] = json.loads(prudent("game", "history", game, "--limit", 1, "--json").stdout)["items"]
    assert latest["changes"] == ["loss_limit: 50 -> 300", "explore: 0.1 -> not set"]


def test_events_are_printed_oldest_first(api, game, prudent):
    api.observe("u", "cheat", "risky", stake=4)
    lines = prudent("events", "--game", game).stdout.splitlines()
    assert [line.split()[2] for line in lines] == ["game_changed", "limit_passed"]
    [event] = json.loads(prudent("events", "--game", game, "--user", "u", "--json").stdout)["items"]
    assert event["details"] == {"balance": -400, "loss_limit": 300}
    assert "no such events" in prudent("events", "--game", game, "--cursor", event["cursor"]).stderr
    assert "limit_passed" in prudent("events", "--kind", "limit").stderr


def test_following_events_outlasts_a_restart(tmp_path):
    with Server(f"sqlite:///{tmp_path}/prudent.db") as server:
        command = [PRUDENT, "events", "--follow", "--json", "--kind", "override_set"]
        with subprocess.Popen(command, env=environment(url=server.url), stdout=subprocess.PIPE) as follower:
            try:
                for user in ("before", "after"):
                    server.http.put(f"/v1/games/banking/overrides/{user}", json={"offers": [], "reason": "r"})
                    assert json.loads(follower.stdout.readline())["user_id"] == user
                    if user == "before":
                        server.stop()
                        server.start()
            finally:
                follower.kill()
