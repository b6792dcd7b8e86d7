"""The console as a team runs it: on PostgreSQL, with keys, several workers and replicas, behind nginx."""

import re
from types import SimpleNamespace

import httpx
import pytest

from prudent.core.game import BANKING_PAYOFFS
from tests.console.reading import commands, get, observe, table, text, tiles
from tests.faults.machine import unprivileged_folder
from tests.faults.postgres import Postgres
from tests.faults.test_replicas import nginx
from tests.support.processes import Server, wait_until

PAGES = ["", "/model", "/events", "/overdue", "/users", "/users?list=held", "/users/ann"]


@pytest.fixture(scope="module")
def postgres():
    with unprivileged_folder() as folder, Postgres(folder) as server:
        yield server


@pytest.fixture(scope="module")
def front(postgres):
    """nginx before three workers. Each request opens a connection, so any of them may answer."""
    url = postgres.new_database()
    with (
        Server(url, admin_keys="boss", workers=2) as one,
        Server(url, admin_keys="boss") as other,
        nginx([one, other]) as address,
        httpx.Client(
            base_url=address, headers={"authorization": "Bearer boss"}, timeout=60, trust_env=False
        ) as http,
    ):
        yield SimpleNamespace(url=address, http=http)


def create(front, game):
    front.http.put(f"/v1/games/{game}", json={"payoffs": BANKING_PAYOFFS}).raise_for_status()


def password_for(front, name, **key):
    return "", front.http.post("/v1/keys", json={"name": name, **key}).raise_for_status().json()["key"]


def test_every_worker_shows_each_change_at_once(front):
    create(front, "shared")
    observe(front, "shared", [("ann", "normal", "accept")] * 1200)  # long enough for workers to keep its fold
    user = "/v1/games/shared/users/ann"
    changes = [
        lambda: front.http.post(f"{user}/observations", json={"offer": "risky", "response": "cheat"}),
        lambda: front.http.post(f"{user}/corrections", json={"id": "o7", "response": "cheat"}),
        lambda: front.http.put(
            "/v1/games/shared", json={"payoffs": BANKING_PAYOFFS, "model": {"kind": "wang"}}
        ),
    ]
    for change, balance in zip(changes, ("11,900.00", "11,860.00", "11,860.00"), strict=True):
        change().raise_for_status()
        pages = [get(front, "/games/shared/users/ann") for _ in range(6)]
        assert len(set(pages)) == 1
        assert (
            table(pages[0], "observations")[0][5]
            == tiles(get(front, "/games/shared"))["Total payoff"]
            == balance
        )
    front.http.delete(user).raise_for_status()
    for _ in range(6):
        get(front, "/games/shared/users/ann", 404)


def test_a_browser_finds_its_way_through_the_proxy(visit, front):
    create(front, "proxied")
    outside = {"x-forwarded-host": "risk.example.com", "x-forwarded-proto": "https"}
    page = get(front, "/games/proxied", headers=outside)
    assert commands(page)[0].endswith(" --url=https://risk.example.com")
    assert "PRUDENT_API_KEY" in page
    observe(front, "proxied", [("a/b c", "safe", "skip")])
    page = visit(front, "/games", http_credentials={"username": "anyone", "password": "boss"})
    page.get_by_role("link", name="proxied").click()
    page.get_by_role("searchbox").fill("a/b c")
    page.keyboard.press("Enter")
    page.wait_for_url(f"{front.url}/games/proxied/users/a%2Fb%20c")
    assert page.locator("h1").inner_text() == "a/b c"


def test_a_key_for_one_game_sees_nothing_of_another(front):
    for game in "ours", "secret":
        create(front, game)
        observe(front, game, [("ann", "risky", "cheat")] * 4)
    auth = password_for(front, "ours-only", role="read", games=["ours"])
    for path in "/", *(f"/games/ours{page}" for page in PAGES):
        page = get(front, path, auth=auth)
        assert "ours" in page
        assert not re.search("secret|banking", page)
    for page in PAGES:
        hidden, absent = (get(front, f"/games/{game}{page}", 404, auth=auth) for game in ("secret", "absent"))
        assert hidden.replace("secret", "absent") == absent
        assert "banking" not in absent
    front.http.delete("/v1/keys/ours-only").raise_for_status()
    for page in PAGES:
        assert "Sign in" in get(front, f"/games/ours{page}", 401, auth=auth)


def test_while_the_database_is_down_each_page_says_so(front, postgres):
    create(front, "outage")
    observe(front, "outage", [("ann", "safe", "skip")])
    paths = ["/", *(f"/games/outage{page}" for page in PAGES)]
    with postgres.stopped("immediate"):
        for path in paths:
            page = get(front, path, 503)
            assert "Reload the page in a moment" in text(page)
            assert str(postgres.port) not in page
        assert front.http.get("/console/style.css").status_code == 200
    wait_until(lambda: all(front.http.get(path).status_code == 200 for path in paths * 2))
