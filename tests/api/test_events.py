"""The audit trail, and a game's revisions."""

from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pytest

from prudent.client import Client
from prudent.core.game import BANKING_PAYOFFS
from prudent.errors import InvalidError, NotFoundError
from prudent.schemas.replies import EventKind
from prudent.scoring.reads import cursors
from tests.support.databases import KINDS, empty_database
from tests.support.processes import Server

ROOT = "root-key-of-the-events-tests"
GAME = {"payoffs": BANKING_PAYOFFS}


@pytest.fixture(scope="module", params=KINDS)
def keyed(request, tmp_path_factory):
    with (
        empty_database(request.param, tmp_path_factory.mktemp("events")) as url,
        Server(url, admin_keys=ROOT, workers=2) as server,
    ):
        yield server


@pytest.fixture
def root(keyed):
    with Client(keyed.url, api_key=ROOT) as client:
        yield client


def test_every_write_records_its_key_and_every_kind_is_told(keyed, root):
    start = root.event_page().resume_cursor
    with Client(keyed.url, api_key=root.create_key("ann", "admin", games=["shop"]).key) as ann:
        ann.put_game("shop", GAME | {"budgets": {"all": {"amount": 50}}})
        ann.decide("shop", "u", id="settled", offers=["normal"])
        ann.observe("shop", "u", "accept", id="settled")
        ann.decide("shop", "u", id="void")
        ann.void("shop", "u", "void")
        ann.observe_many("shop", [{"user_id": "u", "offer": "risky", "response": "cheat", "stake": 5}])
        ann.correct("shop", "u", "settled", "skip")
        ann.refill_budget("shop", "all")
        assert ann.put_override("shop", "u", offers=[], reason="Fraud").actor == "ann"
        ann.delete_override("shop", "u")
        rows = list(ann.history("shop", "u"))
        assert [row.actor for row in (*rows, *rows[0].replaced)] == ["ann"] * 3
        assert [(d.actor, d.closed_by) for d in ann.decisions("shop")] == [("ann", "ann")] * 2
        assert [r.actor for r in ann.revisions("shop")] == ["ann"]
        assert [event.summary for event in ann.events(user_id="u")] == [
            "The balance of u fell to -490, past the loss limit of 300",
            "Blocked u: Fraud",
            "Removed the override for u",
        ]
        ann.erase_everywhere("u")
        ann.delete_game("shop")
        seen = list(ann.events(page_size=2))
        assert list(ann.events(game="banking")) == list(ann.events(kind="key_created")) == []
    root.revoke_key("ann")
    trail = list(root.events(cursor=start))
    assert {event.kind for event in trail} == set(get_args(EventKind))
    assert seen == trail[1:-1]
    assert {e.actor for e in seen if e.kind != "budget_empty"} == {"ann"}
    assert (trail[0].actor, trail[0].summary) == ("env:admin", "Created the admin key ann, for shop")
    assert [e for e in trail if e.user_id or "Fraud" in str(e) or e.summary == e.kind] == []
    assert list(root.events(since=trail[-1].at)) == trail[-1:]
    assert list(root.events(cursor=trail[3].cursor)) == trail[4:]


def test_a_reader_that_keeps_its_cursor_misses_none(root):
    root.put_game("busy", GAME)
    page, seen = root.event_page(), []
    users = [f"user-{n}" for n in range(300)]
    with ThreadPoolExecutor(12) as pool:
        writes = [pool.submit(root.put_override, "busy", user, offers=[], reason="r") for user in users]
        while True:
            done = all(write.done() for write in writes)
            page = root.event_page(cursor=page.resume_cursor, limit=7)
            seen += [event.user_id for event in page.items]
            if done and page.next_cursor is None:
                break
    assert sorted(seen) == sorted(users)
    assert root.event_page(cursor=page.resume_cursor).items == []


@pytest.mark.parametrize(
    "cursor", ["nonsense", cursors.encode("events", [10**9]), cursors.encode("games", [""])]
)
def test_a_cursor_from_elsewhere_is_refused(root, cursor):
    with pytest.raises(InvalidError, match="cursor"):
        root.event_page(cursor=cursor)


def test_a_rollback_restores_a_revision_whole(keyed, root):
    def shown(**query):
        reply = keyed.http.get("/v1/games/whole", params=query, headers={"Authorization": f"Bearer {ROOT}"})
        return reply.json() | {"revision": None}

    more = {
        "model": {"kind": "adaptive"},
        "on_lapse": "release",
        "features": {"card": "id"},
        "budgets": {"each": {"amount": 5, "by": "card"}},
        "explore": 0.1,
        "trial": {"loss_limit": 1, "share": 0.5},
    }
    root.put_game("whole", GAME)
    root.put_game("whole", GAME | more)
    assert root.roll_back("whole", 1).revision == root.roll_back("whole", 1).revision == 3
    assert shown() == shown(revision=1)
    root.roll_back("whole", 2)
    assert shown() == shown(revision=2) != shown(revision=1)
    listed = [(r.revision, r.changed) for r in root.revisions("whole", page_size=1)]
    assert listed[:3] == [(4, list(more)), (3, list(more)), (2, list(more))]
    with pytest.raises(NotFoundError, match="latest revision is 4"):
        root.roll_back("whole", 9)
