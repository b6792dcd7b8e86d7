"""Stored keys, through two servers on one database."""

import asyncio
import json
from contextlib import ExitStack

import pytest

from prudent import AccessError, Client, ConflictError, NotFoundError
from prudent.api.access import Access
from prudent.api.app import ROUTES
from prudent.api.gate import Gate
from prudent.api.request import Request
from prudent.core.game import BANKING_PAYOFFS
from prudent.scoring.service import Service
from prudent.settings import Settings
from prudent.store import catalog
from tests.support.calls import problem
from tests.support.databases import KINDS, empty_database, sql
from tests.support.processes import Server, prudent

ROOT = "the-way-in"
GUARDED = [route for route in ROUTES if route.access is not Access.PROBE]
ROW = {"offer": "safe", "response": "accept"}
# A valid body for each route that takes one, so that a refusal is the key's doing.
BODIES = {
    "record": ROW,
    "decide": {},
    "correct": {"id": "o", "void": True},
    "record_batch": {"observations": []},
    "record_columns": {"user_id": [], "id": [], "response": []},
    "recommend_batch": {"user_ids": []},
    "put_game": {"payoffs": BANKING_PAYOFFS},
    "put_override": {"offers": [], "reason": "why"},
    "roll_back": {"revision": 1},
    "create_key": {"name": "wider", "role": "admin"},
}
THEIR_WORDS = ["theirs", "zelda", "banking", "their-key"]

each_route = pytest.mark.parametrize("route", GUARDED, ids=lambda route: route.operation_id)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def call(server, route, key, game):
    names = {"game": game, "user_id": "link", "rest": "", "name": "nobody"}
    body = BODIES[route.operation_id] if route.body else None
    return server.http.request(
        route.method, route.path_format.format(**names), json=body, headers=bearer(key)
    )


@pytest.fixture(scope="module", params=KINDS)
def pair(request, tmp_path_factory):
    with ExitStack() as stack:
        url = stack.enter_context(empty_database(request.param, tmp_path_factory.mktemp("keys")))
        first, second = (stack.enter_context(Server(url, admin_keys=ROOT)) for _ in range(2))
        root = stack.enter_context(Client(first.url, api_key=ROOT))
        theirs = root.create_key("their-key", "admin", games=["theirs"]).key
        with Client(second.url, api_key=theirs) as client:
            client.put_game("theirs", {"payoffs": BANKING_PAYOFFS})
            for user_id in ("zelda", "link"):
                client.observe("theirs", user_id, "accept", offer="safe", id="o")
                client.decide("theirs", user_id)
        root.put_game("ours", {"payoffs": BANKING_PAYOFFS})
        yield root, second


@pytest.fixture(scope="module")
def ours(pair):
    return pair[0].create_key("our-key", "admin", games=["ours", "unborn"]).key


@each_route
def test_a_key_learns_nothing_of_other_games(pair, ours, route):
    root, server = pair
    before = list(root.log("theirs")), root.get_game("theirs")
    if "game" in route.param_convertors:
        hidden, absent = (call(server, route, ours, game) for game in ("theirs", "absent"))
        assert hidden.status_code == 404
        assert hidden.text == absent.text.replace("absent", "theirs")
        assert (list(root.log("theirs")), root.get_game("theirs")) == before
    for game in ("absent", "unborn", "ours"):
        if route.operation_id not in ("put_game", "delete_game") or game == "absent":
            reply = call(server, route, ours, game)
            assert reply.status_code < 500, reply.text + server.log[-1000:]
            assert (reply.status_code == 403) == route.path.startswith("/v1/keys")
            if not route.path.startswith("/openapi"):  # whose examples name the built-in game
                assert [word for word in THEIR_WORDS if word in reply.text] == []


@each_route
def test_a_revoked_key_stops_at_once_on_a_worker_that_knew_it(pair, route):
    root, server = pair
    key = root.create_key("brief", "admin").key
    assert server.http.get("/v1/games/ours/users/u/recommendation", headers=bearer(key)).status_code == 200
    root.revoke_key("brief")
    assert call(server, route, key, "ours").status_code == 401


def test_a_key_has_its_role_and_signs_its_writes(pair):
    root, server = pair
    key = root.create_key("till", "app", games="ours").key
    with Client(server.url, api_key=key) as till:
        till.observe("ours", "signed", "accept", offer="safe")
        with pytest.raises(AccessError, match="role admin"):
            till.erase("ours", "signed")
    root.observe("ours", "signed", "accept", offer="safe")
    assert [row.actor for row in root.history("ours", "signed")] == ["till", "env:admin"]
    assert "ours" in server.http.get("/v1/games", headers=bearer(key)).text
    stored = sql(server.database_url, "SELECT * FROM keys") + sql(server.database_url, "SELECT * FROM events")
    assert key.removeprefix("prudent_") not in str(stored) + server.log


def test_a_name_is_one_working_key_at_a_time(pair):
    root, server = pair
    root.create_key("twice", "read")
    with pytest.raises(ConflictError, match="twice"):
        root.create_key("twice", "admin")
    for _ in range(2):
        root.revoke_key("twice")
    root.create_key("twice", "app")
    listed = [(key.role, bool(key.revoked_at)) for key in root.list_keys() if key.name == "twice"]
    assert listed == [("read", True), ("app", False)]
    kinds = sql(server.database_url, "SELECT kind FROM events WHERE details LIKE '%twice%' ORDER BY number")
    assert [kind for (kind,) in kinds] == ["key_created", "key_revoked", "key_created"]
    with pytest.raises(NotFoundError):
        root.revoke_key("never")
    page = server.http.get("/v1/keys?limit=1", headers=bearer(ROOT)).json()
    rest = server.http.get("/v1/keys", params={"cursor": page["next_cursor"]}, headers=bearer(ROOT)).json()
    assert [key["name"] for key in page["items"] + rest["items"]] == [key.name for key in root.list_keys()]


@pytest.mark.parametrize("wrong", [{"games": []}, {"games": ["A"]}, {"name": "env:admin"}, {"role": "root"}])
def test_a_malformed_key_is_not_made(pair, wrong):
    reply = pair[1].http.post("/v1/keys", json={"name": "k", "role": "app"} | wrong, headers=bearer(ROOT))
    assert (problem(reply), reply.json()["field"]) == ((422, "invalid_field"), next(iter(wrong)))


def test_the_usual_path_makes_no_query_for_a_key(pair, ours, monkeypatch):
    looks, stamp = [], catalog.stamp
    monkeypatch.setattr(catalog, "stamp", lambda session: looks.append(1) or stamp(session))

    async def count(method, path, body):
        settings = Settings(database_url=pair[1].database_url, admin_keys=ROOT)
        gate, counts = Gate(ROUTES, service := Service(settings), settings), []
        for key in (ours, ours, ROOT):
            request = Request(method, path, b"", "1.1", {b"authorization": f"Bearer {key}".encode()}, None)
            request.body, request.complete = bytearray(body), True
            looks.clear()
            assert (await gate.answer(request))[0].status < 300
            counts.append(len(looks))
        await service.close()
        return counts

    for ask in [(b"GET", b"recommendation", b""), (b"POST", b"observations", json.dumps(ROW).encode())]:
        first, again, unstored = asyncio.run(count(ask[0], b"/v1/games/ours/users/u/" + ask[1], ask[2]))
        assert first > again == unstored


def test_the_first_key_closes_the_service_for_good(tmp_path):
    url, paths = f"sqlite:///{tmp_path}/db", ["/v1/games/banking/users/u/recommendation", "/v1/games"]
    with Server(url) as first, Server(url) as second, Server(url) as third:
        assert [server.http.get(paths[0]).status_code for server in (second, third)] == [200, 200]
        made = prudent("key", "create", "ops", "--role", "admin", url=first.url)
        key = made.stdout.strip()
        assert "every request needs a key" in made.stderr
        assert [second.http.get(paths[0]).status_code, third.http.get(paths[1]).status_code] == [401, 401]

        def run(*arguments):
            return prudent("key", *arguments, url=second.url, api_key=key)

        made = run("create", "shop", "--role", "app", "--game", "shpo", "--json")
        assert (json.loads(made.stdout)["key"][:8], "no game shpo" in made.stderr) == ("prudent_", True)
        assert "shpo" in run("list").stdout
        assert [run("revoke", name).returncode for name in ("shop", "ops", "ops")] == [0, 0, 1]
    with Server(url) as restarted:
        assert {restarted.http.get(path).status_code for path in [*paths, "/metrics", "/docs"]} == {401}
