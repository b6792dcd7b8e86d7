import re
from datetime import UTC, datetime, timedelta

import pytest

from prudent.console.rationing import BRIEF
from tests.console.reading import all_pages, get, link, listed, observe, page_of, part, table, text, tiles
from tests.support.processes import wait_until

CAST = [
    *[("honest", "risky", "accept")] * 12,
    *[("turned", "normal", "accept")] * 10,
    *[("turned", "normal", "cheat")] * 4,
    *[("thief", "risky", "cheat")] * 3,
    *[("edge", "risky", "cheat")] * 2,  # one more would meet the limit, but not pass it
    ("new", "safe", "skip"),
]


def test_totals_and_lists(server, game):
    observe(server, game, CAST)
    server.http.post(f"/v1/games/{game}/users/honest/decisions").raise_for_status()
    page = get(server, f"/games/{game}")
    assert tiles(page) == {
        "Users": "5",
        "Observations": "32",
        "Total payoff": "-159.50",
        "At risk": "100.00",
        "Held back": "1",
    }
    mix = [["safe", "", "4", "80%"], ["risky", "", "1", "20%"]]
    assert table(page, "offers") == mix
    assert listed(page, "least-trusted") == ["turned", "honest"]
    assert listed(page, "largest-losses") == ["thief", "edge", "turned"]
    assert table(page, "held") == [["thief", "safe", "-300.00"]]
    users = server.http.get(f"/v1/games/{game}/users").json()["items"]
    bands = [sum(int(user["confidence"] * 10) == band for user in users) for band in range(10)]
    assert f"from 0 up: {', '.join(map(str, bands))}" in page
    assert f"{game} 3 offers, logloss model Users5 Observations32 Total payoff-159.50" in text(
        get(server, "/")
    )


def test_held_means_what_the_rule_means(server, game):
    payoffs = {"lend": {"pay": 1, "run": -0.1}, "refuse": {"pay": 0, "run": 0}}
    server.http.put(f"/v1/games/{game}", json={"payoffs": payoffs, "loss_limit": 0.3}).raise_for_status()
    observe(server, game, [("meets", "lend", "run")] * 2 + [("passes", "lend", "run")] * 3)
    assert server.http.get(f"/v1/games/{game}/users/meets/recommendation").json()["withheld"] == []
    assert listed(get(server, f"/games/{game}"), "held") == ["passes"]
    server.http.put(f"/v1/games/{game}", json={"payoffs": payoffs, "loss_limit": "off"}).raise_for_status()
    assert tiles(get(server, f"/games/{game}"))["Held back"] == "0"


def test_a_small_game_is_always_fresh(server, game):
    for users in range(1, 4):
        observe(server, game, [(f"user-{users}", "safe", "skip")])
        page = get(server, f"/games/{game}")
        assert tiles(page)["Users"] == str(users)
        assert "Counted" not in page


def test_a_large_game_states_its_age_catches_up_and_forgets_the_erased(server, game):
    observe(server, game, CAST + [(f"user-{number}", "safe", "skip") for number in range(BRIEF)])
    page = get(server, f"/games/{game}")
    assert tiles(page)["Users"] == f"{BRIEF + 5:,}"
    assert "Counted" in page
    assert "thief" in page
    server.http.delete(f"/v1/games/{game}/users/thief").raise_for_status()
    assert "thief" not in get(server, f"/games/{game}")
    wait_until(lambda: tiles(get(server, f"/games/{game}"))["Users"] == f"{BRIEF + 4:,}")


def test_every_held_user_can_be_reached(server, game):
    ids = {f"thief-{number}" for number in range(108)}
    observe(server, game, [(user_id, "risky", "cheat") for user_id in ids] * 3 + CAST[:22])
    path = link(part(get(server, f"/games/{game}"), "held"), "See all 108")
    rows = all_pages(server, path, "users", "Next")
    assert sorted(row[0] for row in rows) == sorted(f"{user_id} held" for user_id in ids)


@pytest.mark.parametrize(("on_lapse", "held"), [("release", []), ("hold", ["ann"])])
def test_the_game_and_the_user_agree_from_the_moment_of_a_lapse(api, game, on_lapse, held):
    api.put(loss_limit=100, decision_days=1e-9, on_lapse=on_lapse).raise_for_status()
    assert api.decide("ann", offers=["risky"]).json()["decision"]["exposure"] == 100
    page, own = get(api.server, f"/games/{game}"), page_of(api, "ann")
    assert (listed(page, "held"), tiles(page)["Held back"]) == (held, str(len(held)))
    assert (tiles(own)["At risk"], "withheld by" in text(own)) == (
        ("100.00", True) if held else ("0.00", False)
    )


def test_an_override_holds_a_user_until_it_expires(api, game):
    observe(api.server, game, [("ann", "safe", "skip"), ("bob", "safe", "skip")])
    soon = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
    for user_id, until in ("bob", soon), ("ann", None), ("stranger", None):
        blocked = {"offers": [], "reason": "Fraud", "until": until}
        api.http.put(f"{api.game}/overrides/{user_id}", json=blocked).raise_for_status()
    wait_until(lambda: api.recommend("bob")["offer"])
    page = get(api.server, f"/games/{game}")
    assert (table(page, "held"), tiles(page)["Users"]) == ([["ann", "no offer", "0.50"]], "2")
    assert "Override expired" in text(page_of(api, "bob"))
    overridden = listed(get(api.server, f"/games/{game}/users?list=overridden"), "users")
    assert overridden == ["ann override", "bob override", "stranger override"]


def test_an_undefined_confidence_is_no_zero(api, game):
    api.decide("new").raise_for_status()
    api.observe("once", "accept").raise_for_status()
    defined = {user_id: api.recommend(user_id)["confidence_defined"] for user_id in ("new", "once")}
    assert not defined["new"]
    rows = table(get(api.server, f"/games/{game}/users"), "users")
    assert {row[0]: row[2] != "undefined" for row in rows} == defined
    assert (table(page_of(api, "once"), "observations")[0][4] != "undefined") == defined["once"]


def test_a_whole_id_that_starts_others_leads_the_list(server, game):
    observe(server, game, [(f"user-{number}", "safe", "skip") for number in (1, 2, 10, 11)])
    for typed in "user-1", " user-1\t":
        page = get(server, f"/games/{game}/users", params={"id": typed})
        assert listed(page, "users") == ["user-1", "user-10", "user-11"]


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/games", "/"),
        ("/games/banking/", "/games/banking"),
        ("/games/banking/users/", "/games/banking/users"),
    ],
)
def test_a_shortened_address_leads_somewhere(server, path, target):
    reply = server.http.get(path)
    assert (reply.status_code, reply.headers["location"]) == (303, target)


def test_search(server, game):
    ids = [f"a%{number:02}" for number in range(60)]
    observe(server, game, [(user_id, "safe", "skip") for user_id in [*ids, "A%1", "ab", " ab", "b"]])

    def found(page):
        return re.findall(r'<a class="id"[^>]*><bdi>(.*?)</bdi>', page)

    first = get(server, f"/games/{game}/users?id=a%25")
    [more] = re.findall(r'href="([^"]*)" rel="next"', first)
    assert found(first) + found(get(server, more.replace("&amp;", "&"))) == ids
    assert "No user found" in get(server, f"/games/{game}/users?id=c")
    pasted = (
        ("ab", "ab"),
        (" ab", "%20ab"),
        ("b ", "b"),
        ("\tb\r\n", "b"),
        ("\u200bb\xa0", "b"),
        ("A%1", "A%251"),
    )
    for typed, user in pasted:
        reply = server.http.get(f"/games/{game}/users", params={"id": typed})
        assert (reply.status_code, reply.headers["location"]) == (303, f"/games/{game}/users/{user}")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/games/Nothing", 404, "Unknown game 'Nothing'; the games are"),
        ("/games/nothing/users/alice", 404, "Unknown game 'nothing'"),
        ("/games/banking/users/%3Cb%3E", 404, "banking has no user '<b>'"),
        ("/games/banking/elsewhere", 404, "no page at this address"),
        ("/games/banking/users/alice?until=soon", 422, "until: Should be a whole number"),
        ("/games/banking/users/alice?decisions=" + "9" * 30, 422, "decisions: Should be"),
        ("/games/banking/users/" + "x" * 257, 422, "1 to 256 characters"),
        ("/games/banking?days=0", 422, "days: Should be a number of days"),
        ("/games/banking/users?list=best", 422, "list: "),
        ("/games/banking/events?cursor=x", 422, "cursor"),
        ("/games/banking/users?id=%00", 422, "control character"),
    ],
)
def test_a_mistake_gets_a_page(server, path, status, words):
    assert words in text(get(server, path, status))
