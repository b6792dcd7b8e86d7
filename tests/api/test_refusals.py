import pytest

from tests.support.calls import problem

GOOD = '"offer": "safe", "response": "accept"'


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (f'{{{GOOD}, "payoff": NaN}}', 422, "payoff"),
        (f'{{{GOOD}, "payoff": 1e999}}', 422, "payoff"),
        (f'{{{GOOD}, "payoff": 1.1e12}}', 422, "payoff"),
        (f'{{{GOOD}, "payoff": "3"}}', 422, "payoff"),
        (f'{{{GOOD}, "payoff": true}}', 422, "payoff"),
        (f'{{{GOOD}, "id": "a\\u0000"}}', 422, "id"),
        (f'{{{GOOD}, "id": ""}}', 422, "id"),
        (f'{{{GOOD}, "id": "\\ud800"}}', 400, "JSON"),
        (f'{{{GOOD}, "observed_at": "2026-01-01T00:00:00"}}', 422, "offset"),
        (f'{{{GOOD}, "observed_at": 1700000000}}', 422, "observed_at"),
        (f'{{{GOOD}, "observed_at": "2026-02-30T00:00:00Z"}}', 422, "observed_at"),
        (f'{{{GOOD}, "observed_at": "0001-01-01T00:00:00+05:00"}}', 422, "observed_at"),
        ('{"offer": "safe", "respones": "accept"}', 422, "respones"),
        ('{"offer": "a\\u0000", "response": "accept", "payoff": 1}', 422, "offer"),
        ('{"offer": "safe", "response": "\\u0000"}', 422, "accept, cheat, skip"),
        ("[" * 100_000, 400, "recursion"),
        ("[" + "0," * 1_000_000 + "0]", 422, "too many"),
        (b'{"response": "\xff"}', 400, "JSON"),
        ("[]", 422, "object"),
        ("", 422, "response"),
        (" " * (8 * 2**20 + 1), 413, "8 MiB"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_a_bad_body_is_named_and_stores_nothing(api, body, status, named):
    reply = api.http.post(api.user("u") + "/observations", content=body)
    assert problem(reply)[0] == status
    assert named in reply.json()["detail"]
    assert api.users() == []


def test_a_full_batch_whose_ids_look_like_json_is_taken(api):
    rows = [
        {"user_id": '[{,"\\' * 8, "id": f",,,,{n}", "response": "skip", "offer": "safe"}
        for n in range(10_001)
    ]
    assert problem(api.batch(rows)) == (422, "invalid_field")
    assert api.batch(rows[1:]).json()["created"] == 10_000


@pytest.mark.parametrize("user", ["", "%2E", "%2E%2E", "a%00", "a%0A", "a%7F", "%FF", "%ED%A0%80", "a" * 257])
def test_a_bad_user_id_is_refused_and_mistaken_for_no_other(api, user):
    api.observe("a", "accept")
    assert problem(api.http.get(f"{api.game}/users/{user}/recommendation")) == (422, "invalid_field")
    assert problem(api.http.delete(f"{api.game}/users/{user}")) == (422, "invalid_field")
    assert len(api.users()) == 1


@pytest.mark.parametrize(
    "query",
    ["stake=0", "stake=nan", "stake=inf", "stake=1e11", "stak=2", "stake=1&stake=2", "offers=", "offers=%FF"],
)
def test_a_bad_query_is_refused(api, query):
    assert problem(api.http.get(api.user("u") + f"/recommendation?{query}"))[0] == 422


def test_unknown_things_say_what_exists(server):
    unknown_game = server.http.get("/v1/games/bankng/users/u/recommendation")
    assert problem(unknown_game) == (404, "unknown_game")
    assert "banking" in unknown_game.json()["choices"]
    assert problem(server.http.get("/v1/games/Banking")) == (422, "invalid_field")
    assert problem(server.http.get("/v2")) == (404, "unknown_route")
    wrong_method = server.http.post("/v1/games/banking")
    assert (problem(wrong_method), wrong_method.headers["allow"]) == (
        (405, "wrong_method"),
        "DELETE, GET, HEAD, PUT",
    )


@pytest.mark.parametrize(
    ("method", "rest", "status"),
    [
        ("GET", "/recommendation/", 404),
        ("DELETE", "/recommendation", 405),
        ("DELETE", "/decisions", 405),
        ("DELETE", "/observations/order-1", 404),
        ("DELETE", "/", 404),
    ],
)
def test_a_slip_in_a_path_is_not_read_as_part_of_an_id(api, method, rest, status):
    api.observe("u", "accept")
    api.observe("u" + rest, "accept")
    refusal = problem(api.http.request(method, api.user("u") + rest))
    assert refusal == (status, "wrong_method" if status == 405 else "unknown_route")
    assert api.http.delete(api.user("u" + rest)).status_code == 204
    assert [user["user_id"] for user in api.users()] == ["u"]


def test_another_id_may_hold_a_bare_slash(api):
    api.observe("shop/7", "accept")
    assert api.http.get(api.game + "/users/shop/7/recommendation").json()["observations"] == 1
    assert api.http.delete(api.game + "/users/shop/7").status_code == 204
