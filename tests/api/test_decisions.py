import pytest

from prudent.core.game import BANKING_PAYOFFS
from prudent.schemas.values import BROKEN_IDS
from tests.support.calls import problem
from tests.support.databases import sql


@pytest.fixture(autouse=True)
def trusted(api):
    api.teach("u", ["accept"] * 100)


def test_open_decisions_use_up_the_limit(api):
    offers = [api.decide("u", stake=stake).json()["decision"]["offer"] for stake in (1, 1.5, 1, 1, 0.2)]
    assert offers == ["risky", "risky", "normal", "safe", "risky"]
    assert api.recommend("u")["exposure"] == 300
    assert api.decide("u", offers=["risky"]).json()["decision"]["offer"] is None
    assert api.recommend("u")["exposure"] == 300


def test_a_settlement_takes_the_offer_stake_and_table_of_its_decision(api):
    api.decide("u", id="d", stake=1.1)
    api.put({"safe": BANKING_PAYOFFS["safe"]})
    assert problem(api.observe("u", "cheat", "safe", id="d")) == (409, "id_conflict")
    assert problem(api.observe("u", "cheat", None, id="d", learn_only=True)) == (409, "id_conflict")
    reply = api.observe("u", "accept", None, id="d").json()
    assert (reply["observation"]["offer"], reply["observation"]["payoff"]) == ("risky", 33)
    assert reply["recommendation"]["exposure"] == 0
    assert api.correct("u", "d", response="cheat").json()["recommendation"]["balance"] == -110
    assert [decision["status"] for decision in api.decisions("u")] == ["settled"]


def test_the_record_keeps_the_recommendation_as_it_was_given(api):
    first = api.decide("u", id="d", offers=["Normal", "safe"], stake=2)
    api.teach("u", ["cheat"] * 10)
    api.put(model={"kind": "wang"})
    repeat = api.decide("u", id="d", offers=["safe", "normal"])
    assert (first.status_code, repeat.status_code, repeat.json()) == (201, 200, first.json())
    assert api.decisions("u") == [
        first.json()["decision"] | {"recommendation": first.json()["recommendation"]}
    ]
    assert problem(api.decide("u", id="d", stake=3)) == (409, "id_conflict")
    assert problem(api.decide("u", id="d", offers=["safe"])) == (409, "id_conflict")


def test_a_void_releases_exposure_for_good(api):
    api.decide("u", id="d")
    assert problem(api.correct("u", "d", response="cheat")) == (409, "not_settled")
    for _ in range(2):
        reply = api.correct("u", "d", void=True).json()
        assert (reply["decision"]["status"], reply["recommendation"]["exposure"]) == ("void", 0)
    assert problem(api.observe("u", "cheat", None, id="d")) == (409, "already_void")


def test_a_void_that_comes_first_forestalls_its_decision(api):
    assert api.correct("u", "d", void=True).json()["decision"]["status"] == "void"
    late = api.decide("u", id="d", stake=2, offers=["risky"])
    assert (late.status_code, late.json()["decision"]["status"]) == (200, "void")
    assert late.json()["decision"]["offer"] is late.json()["recommendation"]["offer"] is None
    assert api.recommend("u")["exposure"] == 0
    assert problem(api.observe("u", "cheat", "risky", id="d")) == (409, "already_void")


def test_an_override_settles_with_another_offer_and_both_stay_on_record(api):
    api.decide("u", id="d", stake=2)
    assert "override" in api.observe("u", "cheat", "normal", id="d").json()["detail"]
    reply = api.observe("u", "cheat", "normal", id="d", override=True).json()
    assert (reply["recommendation"]["balance"], reply["recommendation"]["exposure"]) == (-60, 0)
    assert [(d["status"], d["offer"]) for d in api.decisions("u")] == [("settled", "risky")]
    assert (reply["observation"]["offer"], reply["observation"]["probability"]) == ("normal", None)
    assert api.observe("u", "cheat", "normal", id="d", override=True).status_code == 200


def test_an_outcome_takes_its_decisions_stake_and_time_unless_it_has_its_own(api):
    decided = [api.decide("u", id=n, stake=0.5).json()["decision"] for n in range(2)]
    usual = api.observe("u", "accept", None, id=0).json()["observation"]
    assert (usual["stake"], usual["payoff"], usual["offered_at"]) == (0.5, 15, decided[0]["decided_at"])
    assert usual["observed_at"] > usual["offered_at"]
    own = api.observe("u", "accept", None, id=1, stake=3, offered_at="2026-03-13T09:00:00Z").json()
    assert (own["observation"]["payoff"], own["recommendation"]["exposure"]) == (90, 0)
    assert own["observation"]["offered_at"].startswith("2026-03-13T09:00:00")
    assert problem(api.observe("u", "accept", None, id=1, stake=2)) == (409, "id_conflict")


def test_without_a_decision_the_offer_dates_from_its_outcome_and_never_after(api):
    row = api.observe("u", "accept", "risky", observed_at="2026-03-13T09:00:00Z").json()["observation"]
    assert (row["stake"], row["offered_at"], row["probability"]) == (1, row["observed_at"], None)
    backwards = {"observed_at": "2026-03-13T09:00:00Z", "offered_at": "2026-03-14T09:00:00Z"}
    assert api.observe("u", "accept", **backwards).json()["field"] == "offered_at"
    assert api.observe("u", "accept", offered_at="2999-01-01T00:00:00Z").json()["code"] == "future_time"


def test_no_payoff_passes_its_bound_when_a_response_is_added_after_the_decision(api):
    api.put({"only": {"accept": 1, "cheat": -1, "skip": 0}}, loss_limit="off")
    api.decide("u", id="d", stake=1e12)
    api.put({"only": {"accept": 1, "cheat": -1, "skip": 0, "theft": -50}})
    assert problem(api.observe("u", "theft", None, id="d")) == (422, "payoff_required")
    assert api.observe("u", "theft", None, id="d", payoff=-1e12).status_code == 201


def test_a_small_exposure_survives_large_ones_that_come_and_go(api):
    api.put(loss_limit="off")
    api.decide("u", id="small", stake=0.05)
    for n in range(20):
        api.decide("u", id=n, stake=(54321 + 977 * n) / 1.0837)
    for n in range(20):
        api.observe("u", "accept", None, id=n)
    assert api.recommend("u")["exposure"] == 5


def test_decisions_are_filtered_by_status_and_time(api):
    times = {n: api.decide("u", id=n, stake=0.1).json()["decision"]["decided_at"] for n in "abc"}
    api.observe("u", "accept", None, id="a")
    api.correct("u", "b", void=True)
    api.put(decision_days=1e-9)
    api.decide("other", id="d")
    for path, lapsed in [(api.game, "d"), (api.user("u"), "")]:

        def ids(path=path, **query):
            return "".join(d["id"] for d in api.items(path + "/decisions", limit=1, **query))

        assert [ids(status=s) for s in ("settled", "void", "open", "lapsed")] == ["a", "b", "c", lapsed]
        assert (ids(until=times["b"]), ids(since=times["b"])) == ("a", lapsed + "bc")
        assert ids(since=times["b"], until=times["c"], status="open") == ""
        for query in ("status=held", "since=yesterday"):
            assert problem(api.http.get(f"{path}/decisions?{query}")) == (422, "invalid_field")


@pytest.mark.parametrize("user_id", sorted(BROKEN_IDS))
def test_what_a_missing_id_turns_into_is_not_written(api, user_id):
    rows = [{"user_id": user_id, "response": "skip", "offer": "safe"}]
    writes = api.decide(user_id), api.observe(user_id, "skip"), api.correct(user_id, "x", void=True)
    for reply in (*writes, api.batch(rows)):
        assert (*problem(reply), reply.json()["field"]) == (422, "invalid_field", "user_id")
    assert [user["user_id"] for user in api.users()] == ["u"]


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)  # Citus cannot move a row to another user
def test_such_a_user_from_an_older_version_can_be_read_and_erased(api, game):
    api.observe(game, "cheat", "normal")
    for table in ("profiles", "observations"):
        sql(api.server.database_url, f"UPDATE {table} SET user_id = 'undefined' WHERE user_id = :id", id=game)
    assert (api.recommend("undefined")["balance"], len(api.history("undefined"))) == (-30, 1)
    assert api.http.delete(api.user("undefined")).status_code == 204
    assert api.recommend("undefined")["observations"] == 0


def test_an_observations_id_cannot_become_a_decisions(api):
    api.observe("u", "accept", id="x")
    assert problem(api.decide("u", id="x")) == (409, "id_conflict")


def test_all_decisions_page_user_by_user(api):
    made = [(user_id, f"d{n}") for user_id in ("B", "a", "u") for n in (9, 1)]
    for user_id, decision_id in sorted(made, key=lambda pair: pair[1], reverse=True):
        api.decide(user_id, id=decision_id)
    assert [(d["user_id"], d["id"]) for d in api.items(api.game + "/decisions", limit=3)] == made
