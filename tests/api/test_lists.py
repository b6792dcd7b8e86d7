import pytest

from prudent.core.evidence import Evidence
from prudent.core.game import BANKING
from prudent.core.scorer import Scorer
from tests.support.calls import problem
from tests.support.databases import sql


def confidences(responses):
    scorer = Scorer(BANKING)
    state = scorer.newcomer.copy()
    return [(scorer.learn(state, Evidence(r)), scorer.confidence(state))[1] for r in responses]


@pytest.mark.parametrize("limit", [999, 2000, 10_000])
def test_history_gives_the_confidence_after_each_observation(api, limit):
    responses = [("accept", "accept", "skip", "cheat")[n * n % 7 % 4] for n in range(4500)]
    api.teach("u", responses)
    assert [row["confidence"] for row in api.history("u", limit=limit)] == confidences(responses)


def test_a_page_reflects_a_correction_made_while_paging(api):
    for number in range(6):
        api.observe("u", "accept", "risky", id=number)
    cursor = api.http.get(api.user("u") + "/observations?limit=3").json()["next_cursor"]
    api.correct("u", 1, response="cheat")
    rest = api.history("u", cursor=cursor)
    assert [row["confidence"] for row in rest] == confidences(["accept", "cheat"] + ["accept"] * 4)[3:]
    assert [row["balance"] for row in rest] == [-10, 20, 50]


@pytest.fixture
def people(api):
    for user_id, responses in {
        "b": ["skip"],
        "B": ["accept"] * 12,
        "a": ["skip"],
        "A": ["cheat"] * 3,
    }.items():
        api.batch([{"user_id": user_id, "response": r, "offer": "risky"} for r in responses])
    api.decide("undecided")


@pytest.mark.usefixtures("people")
@pytest.mark.parametrize("limit", [1, 2, 5])
def test_users_sort_and_page_alike_on_both_databases(api, limit):
    orders = {
        "user_id": ["A", "B", "a", "b", "undecided"],
        "balance": ["A", "undecided", "a", "b", "B"],
        "confidence": ["a", "b", "undecided", "A", "B"],
        "last_observed_at": ["undecided", "b", "B", "a", "A"],
    }
    for sort, expected in orders.items():
        assert [user["user_id"] for user in api.users(sort=sort, limit=limit)] == expected
        assert [user["user_id"] for user in api.users(sort=sort, order="desc", limit=limit)] == expected[::-1]
    log = api.items(api.game + "/observations", limit=limit)
    assert "".join(row["user_id"] for row in log) == "AAA" + "B" * 12 + "ab"


@pytest.mark.usefixtures("people")
def test_users_filter(api):
    assert [user["user_id"] for user in api.users(offer="RISKY")] == ["B"]
    assert [user["user_id"] for user in api.users(offer="safe", min_observations=2)] == ["A"]
    assert problem(api.http.get(api.game + "/users?offer=gold")) == (422, "unknown_offer")


@pytest.mark.usefixtures("people")
def test_a_cursor_fits_only_its_own_list(api):
    cursor = api.http.get(api.game + "/users?limit=1&sort=balance").json()["next_cursor"]
    for path, sent in [("/users", cursor), ("/observations", cursor), ("/users", "é"), ("/users", "")]:
        assert problem(api.http.get(api.game + path, params={"cursor": sent})) == (422, "invalid_cursor")


def test_an_erased_user_is_in_no_table(api, game):
    api.observe(game, "cheat", "risky", id="x")
    api.correct(game, "x", response="skip")
    api.decide(game)
    api.observe("kept", "accept")
    assert api.http.delete(api.user(game)).status_code == 204
    assert problem(api.http.delete(api.user(game))) == (404, "unknown_user")
    for table in ("profiles", "observations", "decisions"):
        assert sql(api.server.database_url, f"SELECT 1 FROM {table} WHERE user_id = :id", id=game) == []
    assert (api.history(game), [user["user_id"] for user in api.users()]) == ([], ["kept"])
