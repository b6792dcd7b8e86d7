"""HTTP itself: framing, limits and headers."""

import gzip
import json

import pytest

from tests.support.calls import head, problem

BODY = b'{"offer": "safe", "response": "accept"}'
LENGTH = f"Content-Length: {len(BODY)}"


@pytest.fixture
def server(servers):
    return servers("sqlite")


@pytest.fixture
def link(server):
    with server.connect() as link:
        yield link


@pytest.fixture
def user(api):
    return api.user("alice")


def statuses_until_closed(link):
    replies = b"".join(iter(lambda: link.recv(2**16), b""))
    return [int(reply[:3]) for reply in replies.split(b"HTTP/1.1 ")[1:]]


def test_a_head_never_arrives_without_its_body(link, user):
    """So a worker that is killed has sent all of a short reply, or none."""
    for number in range(1, 201):  # two writes can happen to arrive together, but not this often
        link.sendall(head("POST", f"{user}/observations", LENGTH) + BODY)
        body = link.recv(2**16).partition(b"\r\n\r\n")[2]
        assert json.loads(body)["recommendation"]["observations"] == number


def test_pipelined_replies_keep_their_order_with_or_without_a_body(link, user):
    requests = [
        head("POST", f"{user}/observations", LENGTH) + BODY,
        head("HEAD", "/nowhere"),
        head("DELETE", user),
        head("GET", f"{user}/recommendation", "Connection: close"),
    ]
    link.sendall(b"".join(requests))
    assert statuses_until_closed(link) == [201, 404, 204, 200]


def test_a_caller_that_waits_for_100_continue_gets_it(link, user):
    link.sendall(head("POST", f"{user}/observations", LENGTH, "Expect: 100-continue", "Connection: close"))
    assert link.recv(2**16) == b"HTTP/1.1 100 Continue\r\n\r\n"
    link.sendall(BODY)
    assert statuses_until_closed(link) == [201]


def test_one_that_is_refused_first_does_not_and_is_let_go(link, user):
    link.sendall(head("POST", f"{user}/observations", "Content-Length: 99999999", "Expect: 100-continue"))
    assert statuses_until_closed(link) == [413]


def test_the_unread_body_of_a_refused_request_is_not_taken_for_the_next(link, user, api):
    inner = head("POST", f"{user}/observations", LENGTH) + BODY
    link.sendall(head("POST", "/nowhere", f"Content-Length: {len(inner)}"))
    assert link.recv(2**16).startswith(b"HTTP/1.1 404")
    link.sendall(inner + head("GET", "/healthz", "Connection: close"))
    assert (statuses_until_closed(link), api.users()) == ([200], [])


@pytest.mark.parametrize(
    "broken",
    [
        b"\x16\x03\x01 a TLS greeting",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        head("CONNECT", "localhost:1"),
        head("POST", "USER/decisions", "Content-Length: 2", "Transfer-Encoding: chunked") + b"{}",
        head("POST", "USER/decisions", "Content-Length: 0", "Content-Length: 2") + b"{}",
        head("POST", "USER/decisions", "Transfer-Encoding: chunked") + b"2\r\n{}\r\nnonsense\r\n",
    ],
    ids=range(6),
)
def test_broken_http_is_refused_after_the_requests_before_it(link, user, api, broken):
    link.sendall(head("GET", "/healthz") + broken.replace(b"USER", user.encode()))
    assert (statuses_until_closed(link), api.users()) == ([200, 400], [])


def test_a_trailer_is_no_header(link, user, api):
    chunks = b"2\r\n{}\r\n0\r\nIdempotency-Key: late\r\n\r\n"
    link.sendall(head("POST", f"{user}/decisions", "Transfer-Encoding: chunked") + chunks)
    link.sendall(head("POST", f"{user}/decisions", "Connection: close"))
    assert statuses_until_closed(link) == [201, 201]
    assert "late" not in [decision["id"] for decision in api.decisions("alice")]


@pytest.mark.parametrize(("size", "status"), [(60_000, 200), (70_000, 431), (300_000, 431)])
def test_a_head_has_a_limit(link, size, status):
    link.sendall(head("GET", "/healthz", "X-Long: " + "a" * size, "Connection: close"))
    assert statuses_until_closed(link) == [status]


def test_a_compressed_body_is_refused_by_name(server, user):
    headers = {"Content-Encoding": "gzip"}
    reply = server.http.post(f"{user}/observations", content=gzip.compress(BODY), headers=headers)
    assert (problem(reply), reply.headers["accept-encoding"]) == ((415, "unsupported_encoding"), "identity")


def test_terms_in_the_body_of_a_get_are_not_ignored(server, user):
    reply = server.http.request("GET", f"{user}/recommendation", json={"stake": 50})
    assert problem(reply) == (422, "unknown_field")


def test_no_reply_may_be_cached(server, user):
    for path in (f"{user}/recommendation", "/v1/games/banking", "/nowhere", "/"):
        assert server.http.get(path).headers.get_list("cache-control") == ["no-store"]


@pytest.mark.parametrize(
    ("key", "id"), [("o-1", "o-1"), ('"o-1"', "o-1"), (r'"a\"b\\"', 'a"b\\'), ('"a', '"a')]
)
def test_an_idempotency_key_names_one_id_in_quotes_or_not(api, user, key, id):
    api.http.post(f"{user}/decisions", headers={"Idempotency-Key": key}).raise_for_status()
    api.observe("alice", "accept", id=id).raise_for_status()
    assert [(row["id"], row["status"]) for row in api.decisions("alice")] == [(id, "settled")]


def test_with_no_keys_http_1_0_is_taken_for_a_proxy(link):
    link.sendall(b"GET /v1/games HTTP/1.0\r\nHost: localhost\r\n\r\n")
    assert statuses_until_closed(link) == [403]


def test_a_long_page_is_sent_in_parts_that_add_up(api, link):
    api.teach("u", ["accept", "skip"] * 600)
    path = api.user("u") + "/observations"
    long = api.http.get(path, params={"limit": 1100})
    assert long.headers["transfer-encoding"] == "chunked"
    rest = api.history("u", cursor=long.json()["next_cursor"])
    assert long.json()["items"] + rest == api.history("u", limit=150)
    link.sendall(head("HEAD", path + "?limit=1100") + head("GET", "/healthz", "Connection: close"))
    assert b"items" not in b"".join(iter(lambda: link.recv(2**16), b""))
