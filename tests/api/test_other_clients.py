"""Requests as other clients send them at their defaults, taken from the real programs."""

import json
from contextlib import closing
from http.client import HTTPResponse

import pytest

from tests.support.calls import head

SIZED, CHUNKED = "Content-Length: {}", "Transfer-Encoding: chunked"
JSON = "Content-Type: application/json"
H2C = ["Connection: Upgrade, HTTP2-Settings", "HTTP2-Settings: AAMAAABkAAQCAAAAAAIAAAAA", "Upgrade: h2c"]
CLIENTS = {
    "Java 17": [SIZED, *H2C, JSON],
    "Java 17, from a stream": ["Transfer-encoding: chunked", *H2C],
    "curl --http2": ["Accept: */*", *H2C, SIZED, "Content-Type: application/x-www-form-urlencoded"],
    "Go": [SIZED, JSON, "Accept-Encoding: gzip"],
    "Go, from a reader": [CHUNKED, JSON, "Accept-Encoding: gzip"],
    "Node's fetch": [
        *("connection: keep-alive", "content-type: text/plain;charset=UTF-8", "sec-fetch-mode: cors"),
        "content-length: {}",
    ],
    "Node's http": ["Connection: keep-alive", CHUNKED],
    "requests": ["Accept-Encoding: gzip, deflate", "Connection: keep-alive", SIZED, JSON],
}


@pytest.fixture
def server(servers):
    return servers("sqlite")


def request(headers, path, **fields):
    body = json.dumps(fields).encode()
    start = head("POST", path, *(header.format(len(body)) for header in headers))
    if b"chunked" in start:
        body = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:9], body[9:], b""))
    return start, body


def reply_on(link):
    with closing(HTTPResponse(link)) as reply:
        reply.begin()
        return reply.status, json.load(reply)


@pytest.mark.parametrize("apart", [False, True], ids=["together", "apart"])
@pytest.mark.parametrize("client", CLIENTS)
def test_the_loop_books_the_right_money(api, client, apart):
    def post(path, **fields):
        start, body = request(CLIENTS[client], api.user("u") + path, **fields)
        if apart:
            link.sendall(start)
            api.http.get("/healthz")  # by now the head has been read alone
        link.sendall(body if apart else start + body)
        return reply_on(link)

    with api.server.connect() as link:
        status, decided = post("/decisions", id="order-1", offers=["safe"], stake=5)
        assert (status, decided["decision"]["id"], decided["decision"]["stake"]) == (201, "order-1", 5)
        assert post("/observations", id="order-1", response="accept")[1]["recommendation"]["balance"] == 2.5


@pytest.mark.parametrize("client", CLIENTS)
def test_a_body_that_does_not_arrive_is_not_an_empty_one(api, client):
    with api.server.connect() as link:
        link.sendall(request(CLIENTS[client], api.user("u") + "/decisions", stake=5)[0])
        api.http.get("/healthz")
    assert api.decide("other").status_code == 201
    assert [user["user_id"] for user in api.users()] == ["other"]


def test_offers_to_upgrade_can_follow_each_other_closely(api):
    path = api.user("u") + "/observations"
    pieces = [
        piece
        for client in ["Java 17", "Java 17, from a stream"] * 10
        for piece in request(CLIENTS[client], path, offer="safe", response="accept")
    ]
    with api.server.connect() as link:
        link.sendall(b"".join(pieces) + head("GET", "/healthz", *H2C) * 1200)
        link.sendall(head("GET", "/healthz", "Connection: close"))
        replies = b"".join(iter(lambda: link.recv(2**16), b""))
    assert (replies.count(b"HTTP/1.1 201"), replies.count(b"HTTP/1.1 200")) == (20, 1201)
