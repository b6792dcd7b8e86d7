"""A small database with rows in every table. `python -m tests.store.sample` records it in `versions/`."""

import json
import random
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from prudent.store.schema import versions
from tests.faults.load import serving
from tests.faults.machine import program
from tests.support.calls import Calls
from tests.support.databases import empty_database
from tests.support.processes import prudent

FOLDER = Path(__file__).parent / "versions"
USERS = ["Zoë/1", "007", "u"]
CENTURY = 36500
MODELS = {
    "banking": {"kind": "logloss"},
    "adaptive": {"kind": "adaptive"},
    "habits": {"kind": "adaptive", "after": {"cheat": {"hazard": 0.1}}},
}


def play(server, name, **game):
    """Late rows, corrections, and decisions in every state, none of which time will change."""
    api, dice = Calls(server, name), random.Random(name)

    def revise(**fields):
        api.put(loss_limit=1000, **game, **fields).raise_for_status()

    revise(decision_days=CENTURY)
    for user in USERS:
        api.teach(user, ["accept"] * 9)
        for id in ("settled", "void"):
            api.decide(user, id=id, stake=dice.choice([0.1, 1.0837, 2])).raise_for_status()
        api.observe(user, "accept", None, id="settled").raise_for_status()
        api.correct(user, "void", void=True).raise_for_status()
        api.observe(user, "cheat", "normal", id="late", observed_at="2020-01-01T00:00:00Z").raise_for_status()
        change = dice.choice([{"void": True}, {"response": "skip"}, {"response": "accept", "payoff": 19.99}])
        api.correct(user, "late", **change).raise_for_status()
    api.decide(USERS[0], id="open", stake=1.5, offers=["risky"]).raise_for_status()
    api.decide(USERS[0], id="harmless", offers=["safe"]).raise_for_status()
    revise(decision_days=1e-9)
    for user in USERS[1:]:
        api.decide(user, id="lapsed", offers=["normal"]).raise_for_status()
    api.observe(USERS[1], "cheat").raise_for_status()  # the other's lapse is not yet stored
    revise(decision_days=CENTURY)


def fill(server):
    for name, model in MODELS.items():
        play(server, name, model=model, on_lapse="hold" if name == "banking" else "release")
    api = Calls(server, "shop")
    api.put(
        features={"card": "id", "score": "number"},
        budgets={"all": {"amount": 1000}, "per-card": {"amount": 150, "by": "card"}},
        trial={"loss_limit": 500, "share": 0.5},
        decision_days=CENTURY,
    ).raise_for_status()
    for user in [*USERS, "erased"]:
        api.decide(user, id="1", offers=["risky"], features={"card": "4242", "score": 0.1}).raise_for_status()
    api.http.put(f"{api.game}/overrides/007", json={"offers": [], "reason": "Fraud"}).raise_for_status()
    api.http.delete(api.user("erased")).raise_for_status()
    api.http.post("/v1/keys", json={"name": "till", "role": "app", "games": ["shop"]}).raise_for_status()


def replies(server, also=()):
    paths = ["/v1/games", *also]
    for game in server.http.get("/v1/games").json()["items"]:
        api = Calls(server, game["name"])
        paths += [f"{api.game}/{part}" for part in ("decisions", "observations")]
        paths += [f"{api.user(user)}/recommendation" for user in USERS]
    return {path: server.http.get(path).raise_for_status().json() for path in paths}


def all_replies(server):
    shop = [f"/v1/games/shop/{part}" for part in ("budgets", "overrides", "report?by=offer")]
    return replies(server, ["/v1/keys", "/v1/events", *shop])


def record(name, file, postgres_url, answers):
    with closing(sqlite3.connect(file)) as connection:
        (FOLDER / f"{name}.sqlite.sql").write_text("\n".join(connection.iterdump()) + "\n")
    schema = re.search(r"test_\w+$", postgres_url)[0]
    command = [program("pg_dump"), "--inserts", "--no-owner", "--schema", schema, postgres_url]
    dump = subprocess.check_output(command, text=True).replace(f"{schema}.", "")
    dump = re.sub(r"(?m)^(--|SET |SELECT |CREATE SCHEMA |\\|$).*\n", "", dump)
    (FOLDER / f"{name}.postgresql.sql").write_text(dump)
    lines = [f"{json.dumps(path)}: {json.dumps(body, ensure_ascii=False)}" for path, body in answers.items()]
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, empty_database("postgres", folder) as twin:
        with serving(f"sqlite:///{folder}/prudent.db") as running:
            fill(running)
            answered = all_replies(running)
        prudent("copy", "--from", running.database_url, "--to", twin).check_returncode()
        record(versions()[-1], f"{folder}/prudent.db", twin, answered)
