"""Plain HTTP calls to one game, with no client in between."""

import asyncio
from urllib.parse import quote

import aiohttp

from prudent.core.game import BANKING_PAYOFFS


def head(method, path, *headers):
    """The start of a request, to send on a bare socket."""
    return "\r\n".join([f"{method} {path} HTTP/1.1", "Host: localhost", *headers, "\r\n"]).encode()


class Calls:
    def __init__(self, server, game):
        self.server = server
        self.http = server.http
        self.game = f"/v1/games/{game}"

    def user(self, user_id):
        return f"{self.game}/users/{quote(user_id, safe='')}"

    def observe(self, user_id, response, offer="safe", **fields):
        body = {"response": response, "offer": offer, **fields}
        return self.http.post(self.user(user_id) + "/observations", json=body)

    def batch(self, rows):
        return self.http.post(self.game + "/observations", json={"observations": rows})

    def teach(self, user_id, responses):
        """History that books no money."""
        self.batch(
            [{"user_id": user_id, "response": r, "learn_only": True} for r in responses]
        ).raise_for_status()

    def decide(self, user_id, **fields):
        return self.http.post(self.user(user_id) + "/decisions", json=fields)

    def correct(self, user_id, id, key=None, **fields):
        headers = {"Idempotency-Key": key} if key else None
        return self.http.post(self.user(user_id) + "/corrections", json={"id": id, **fields}, headers=headers)

    def override(self, user_id, reason="A test", **fields):
        return self.http.put(
            f"{self.game}/overrides/{quote(user_id, safe='')}", json={"reason": reason, **fields}
        )

    def left(self, **query):
        """By budget."""
        return {level["name"]: level["left"] for level in self.items(self.game + "/budgets", **query)}

    def recommend(self, user_id, **query):
        return self.http.get(self.user(user_id) + "/recommendation", params=query).raise_for_status().json()

    def put(self, payoffs=BANKING_PAYOFFS, headers=None, **fields):
        return self.http.put(self.game, json={"payoffs": payoffs, **fields}, headers=headers)

    def items(self, path, **query):
        """A whole list, page by page."""
        items = []
        while True:
            page = self.http.get(path, params=query).raise_for_status().json()
            items += page["items"]
            if page["next_cursor"] is None:
                return items
            query["cursor"] = page["next_cursor"]

    def history(self, user_id, **query):
        return self.items(self.user(user_id) + "/observations", **query)

    def decisions(self, user_id, **query):
        return self.items(self.user(user_id) + "/decisions", **query)

    def users(self, **query):
        return self.items(self.game + "/users", **query)


def at_once(calls, connections=64):
    """Each (method, URL, body) on connections that are spread over the workers. Gives (status, reply)."""

    waiting, replies = iter(enumerate(calls)), [None] * len(calls)

    async def send_some(session):
        for place, (method, url, body) in waiting:
            async with session.request(method, url, json=body) as reply:
                replies[place] = reply.status, await reply.json(content_type=None)

    async def send_all():
        connector = aiohttp.TCPConnector(limit=0, force_close=len(calls) < 1000)
        async with aiohttp.ClientSession(connector=connector) as session:
            await asyncio.gather(*(send_some(session) for _ in range(connections)))

    asyncio.run(send_all())
    return replies


def problem(reply):
    """An error's status and code, once its form is checked."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    assert reply.json()["status"] == reply.status_code
    return reply.status_code, reply.json()["code"]


def apart_from_user(recommendation):
    return {name: value for name, value in recommendation.items() if name != "user_id"}
