import pytest

from prudent.core.game import BANKING, BANKING_PAYOFFS
from tests.support.calls import Calls, apart_from_user, problem
from tests.support.databases import sql
from tests.support.games import FEATURES, WITH_CONTEXT
from tests.support.processes import wait_until


def test_a_new_database_holds_the_papers_game(server):
    assert server.http.get("/v1/games/banking?revision=1").json() == BANKING.model_dump(exclude_none=True) | {
        "name": "banking",
        "revision": 1,
    }


def test_the_same_game_makes_no_revision(api):
    shown = api.http.get(api.game).json()
    reordered = {offer: dict(reversed(row.items())) for offer, row in reversed(BANKING_PAYOFFS.items())}
    assert api.http.put(api.game, json=shown).json() == shown
    assert api.put(reordered, model=None).json() == shown


def test_revisions_stay_readable_and_if_match_guards_them(api):
    tag = api.http.get(api.game).headers["etag"]
    assert api.put(loss_limit=50, headers={"If-Match": tag}).json()["revision"] == 2
    assert problem(api.put(loss_limit=60, headers={"If-Match": tag})) == (412, "revision_mismatch")
    assert problem(api.put(headers={"If-None-Match": "*"})) == (412, "revision_mismatch")
    assert [api.http.get(api.game, params={"revision": r}).json()["loss_limit"] for r in (1, 2)] == [300, 50]
    assert problem(api.http.get(api.game + "?revision=3")) == (404, "unknown_revision")


def test_if_match_guards_a_deletion_and_tells_a_game_from_its_successor(api):
    assert problem(api.http.delete(api.game, headers={"If-Match": '"999"'})) == (412, "revision_mismatch")
    assert api.http.delete(api.game, headers={"If-Match": '"1"'}).status_code == 204
    api.put(loss_limit=7)
    assert problem(api.put(loss_limit=8, headers={"If-Match": '"1"'})) == (412, "revision_mismatch")
    assert api.http.get(api.game).json()["loss_limit"] == 7


EVERYTHING = {
    "model": WITH_CONTEXT,
    "decision_days": 7,
    "on_lapse": {"book": "accept"},
    "features": FEATURES,
    "budgets": {"per-card": {"amount": 200, "by": "card"}},
    "explore": 0.1,
    "offer_matters": True,
    "trial": {"loss_limit": 500, "share": 0.2},
}


def test_a_change_keeps_what_it_leaves_out(api):
    whole = api.put(**EVERYTHING).raise_for_status().json()
    assert whole.keys() >= EVERYTHING.keys()
    for nothing in ({}, dict.fromkeys(EVERYTHING)):
        assert api.put(loss_limit=900, **nothing).json() == whole | {"loss_limit": 900, "revision": 3}
    assert api.http.put(api.game, json=whole).json() == whole | {"revision": 4}


def test_an_empty_object_clears(api):
    api.put(**EVERYTHING)
    cleared = api.put(model={"kind": "adaptive"}, features={}, budgets={}, trial={}).json()
    assert cleared.keys() & EVERYTHING == EVERYTHING.keys() - {"features", "budgets", "trial"}


@pytest.mark.parametrize(
    ("change", "misfit"),
    [
        ({"features": {"card": "id"}}, "model"),
        ({"features": FEATURES | {"score": "category"}}, "model"),
        ({"features": {"score": "number", "country": "category"}}, "budgets"),
        ({"payoffs": {"loan": {"repay": 1, "cheat": -1}}}, "model"),
        ({"payoffs": {"loan": {"repay": 1, "cheat": -1}}, "model": {"kind": "wang"}}, "on_lapse"),
    ],
)
def test_a_change_is_refused_if_what_it_keeps_no_longer_fits(api, change, misfit):
    whole = api.put(**EVERYTHING).json()
    refusal = api.put(**change)
    assert (*problem(refusal), refusal.json()["field"]) == (422, "invalid_field", misfit)
    assert f"leaves out {misfit}" in refusal.json()["detail"]
    assert api.http.get(api.game).json() == whole


def test_a_model_with_no_kind_is_told_the_kinds(api):
    assert "'logloss', 'wang', 'fixed' or 'adaptive'" in api.put(model={"decay": 0.5}).json()["detail"]


def test_the_loss_limit_is_set_once_and_then_kept(server, game):
    api = Calls(server, game + "-2")
    created = api.put({"a": {"x": 1, "y": -7}})
    assert (created.status_code, created.json()["loss_limit"]) == (201, 21)
    assert api.put({"a": {"x": 1, "y": -70}}).json()["loss_limit"] == 21


@pytest.mark.parametrize(
    "change",
    [
        {"model": {"kind": "adaptive"}},
        {"model": {"kind": "logloss", "decay": 0.5}},
        {"payoffs": {offer: row | {"bounce": -1} for offer, row in BANKING_PAYOFFS.items()}},
        {"payoffs": {"only": {"ACCEPT": 1, "Cheat": -1, "skip": 0}}},
        # The safe prior follows the hostile response, so these payoffs change the fold.
        {
            "payoffs": {"only": {"accept": 1, "cheat": 0, "skip": -1}},
            "model": {"kind": "logloss", "prior": "safe"},
        },
    ],
)
def test_a_changed_game_answers_as_if_it_had_always_been_so(api, change):
    responses = ["accept"] * 12 + ["cheat", "skip"]
    api.put(model={"kind": "logloss", "prior": "safe"})
    for user_id in ("read", "written"):
        api.teach(user_id, responses if user_id == "read" else responses[:-1])
    api.put(**change).raise_for_status()
    read = api.recommend("read")
    written = api.observe("written", "skip", None, learn_only=True).json()["recommendation"]
    api.teach("fresh", responses)
    assert apart_from_user(read) == apart_from_user(written) == apart_from_user(api.recommend("fresh"))
    wait_until(
        lambda: {(u["offer"], u["confidence"]) for u in api.users()} == {(read["offer"], read["confidence"])}
    )


def test_a_response_can_go_only_while_there_are_no_observations(api):
    assert api.put({"a": {"accept": 1, "cheat": -1}}).status_code == 200
    api.observe("u", "accept", "a")
    assert problem(api.put({"a": {"accept": 1, "skip": 0}})) == (409, "response_in_use")


def test_a_deleted_game_leaves_nothing_to_its_successor(api, game):
    api.batch([{"user_id": f"{game}-{n}", "response": "skip", "offer": "safe"} for n in range(1200)])
    api.decide(f"{game}-0")
    assert problem(api.http.delete(api.game)) == (409, "confirm_required")
    assert api.http.delete(api.game, params={"confirm": game}).status_code == 204
    assert problem(api.observe("u", "skip")) == (404, "unknown_game")
    assert game not in [listed["name"] for listed in api.items("/v1/games", limit=7)]
    assert api.put().status_code == 201
    assert api.recommend(f"{game}-0")["observations"] == 0
    for table in ("profiles", "observations", "decisions"):
        left = f"SELECT 1 FROM {table} WHERE user_id LIKE '{game}%'"
        wait_until(lambda left=left: not sql(api.server.database_url, left))
