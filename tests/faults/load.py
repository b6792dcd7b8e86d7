"""Callers that keep writing through a fault, retry by id, and remember what was acknowledged."""

import asyncio
import random
import threading
import time
from collections import Counter
from itertools import count

import aiohttp

from tests.support.processes import Server

GAME = "/v1/games/banking"
KEY = "a-key-for-the-fault-suite-0123456789"
USERS = 200
# A second game, whose budgets never refill or run out, so that they must always show what is owed.
CREDIT_GAME, BUDGET, CARDS = "/v1/games/credit", 1e9, 5
CREDIT = {
    "payoffs": {"loan": {"repay": 30, "default": -100}, "none": {"repay": 0, "default": 0}},
    "loss_limit": "off",
    "features": {"card": "id"},
    "budgets": {"all": {"amount": BUDGET}, "per-card": {"amount": BUDGET, "by": "card"}},
}
HANG = 30  # seconds without a reply
LONGEST_RUN = 3600  # so that the load ends even if its test does not


class Load:
    """Runs in a thread around a `with` block. Writes must flow as it starts, and again after it."""

    def __init__(self, url, tolerate=(), callers=24):
        """Any outcome but success, 503 and those in `tolerate` fails the test."""
        self.url = url
        self.acknowledged = {}
        """By user and id, the response."""
        self.outcomes = Counter()
        """By status, or "no reply" for a connection that failed, or "hang"."""
        self.decisions = 0
        self.worth = Counter()
        """In the credit game, each user's balance less their exposure, by their number."""
        self.slowest = 0.0
        self._tolerated = {200, 201, 503, *tolerate}
        self._callers = callers
        self._ids = count()
        self._stopping = False
        self._failure = None
        self._deadline = time.monotonic() + LONGEST_RUN
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        self.wait_for_writes()
        return self

    def __exit__(self, failed, *_):
        try:
            if not failed:
                self.wait_for_writes()
        finally:
            self._stopping = True
            self._deadline = time.monotonic() + (0 if failed else 2 * HANG)
            self._thread.join()
        if self._failure and not failed:
            raise self._failure

    def wait_until(self, condition, what, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self._thread.is_alive(), f"The callers stopped: {self._failure!r}"
            assert time.monotonic() < deadline, f"No {what} in {seconds} s: {self.outcomes}"
            time.sleep(0.01)

    def wait_for_writes(self, more=300):
        goal = len(self.acknowledged) + more
        self.wait_until(lambda: len(self.acknowledged) >= goal, "progress")

    def wait_for_refusals(self):
        goal = self.outcomes[503] + self._callers
        self.wait_until(lambda: self.outcomes[503] >= goal, "503")

    def _run(self):
        async def run():
            async with open_session(self.url) as session, asyncio.TaskGroup() as group:
                await self._insist(session, "PUT", CREDIT_GAME, CREDIT)
                for seed in range(self._callers):
                    group.create_task(self._call(session, random.Random(seed)))

        try:
            asyncio.run(run())
        except ExceptionGroup as failures:
            self._failure = failures.exceptions[0]

    async def _call(self, session, dice):
        while not self._stopping:
            kind = dice.choices(["single", "decision", "batch", "loan"], [8, 3, 1, 3])[0]
            if kind == "loan":
                await self._lend(session, dice)
                continue
            rows = [self._row(dice) for _ in range(10 if kind == "batch" else 1)]
            if kind == "batch":
                await self._insist(session, "POST", f"{GAME}/observations", {"observations": rows})
            else:
                body = dict(rows[0])
                user = f"{GAME}/users/{body.pop('user_id')}"
                if kind == "decision":
                    await self._insist(
                        session, "POST", f"{user}/decisions", {"id": body["id"], "offers": ["safe"]}
                    )
                    self.decisions += 1
                else:
                    await self._insist(session, "GET", f"{user}/recommendation")
                await self._insist(session, "POST", f"{user}/observations", body)
            self.acknowledged.update(by_key(rows))

    async def _lend(self, session, dice):
        """Draws on the budgets, and mostly gives some or all of it back."""
        number, id = dice.randrange(USERS), str(next(self._ids))
        user, features = f"{CREDIT_GAME}/users/{number}", {"card": str(number % CARDS)}
        await self._insist(
            session, "POST", f"{user}/decisions", {"id": id, "offers": ["loan"], "features": features}
        )
        end = dice.choice(["repay", "repay", "default", "void", "open"])
        if end == "void":
            await self._insist(session, "POST", f"{user}/corrections", {"id": id, "void": True})
        elif end != "open":
            await self._insist(session, "POST", f"{user}/observations", {"id": id, "response": end})
        self.worth[number] += {"repay": 30, "void": 0}.get(end, -100)

    def _row(self, dice):
        user, response = f"user-{dice.randrange(USERS)}", dice.choice(["accept", "accept", "cheat", "skip"])
        return {"user_id": user, "id": str(next(self._ids)), "offer": "safe", "response": response}

    async def _insist(self, session, method, path, body=None):
        while True:
            assert time.monotonic() < self._deadline, f"A caller never got through: {self.outcomes}"
            started = time.monotonic()
            outcome = await attempt(session, method, path, json=body)
            self.slowest = max(self.slowest, time.monotonic() - started)
            self.outcomes[outcome] += 1
            assert outcome in self._tolerated, f"{method} {path} got {outcome}"
            if outcome in (200, 201):
                return
            await asyncio.sleep(0.1)


def serving(database_url):
    server = Server(database_url, admin_keys=KEY)
    server.http.headers["Authorization"] = f"Bearer {KEY}"
    return server


def open_session(url):
    timeout = aiohttp.ClientTimeout(total=HANG)
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    return aiohttp.ClientSession(
        url, headers=headers, timeout=timeout, connector=aiohttp.TCPConnector(limit=0)
    )


async def attempt(session, method, path, **options):
    """What came of one request."""
    try:
        async with session.request(method, path, **options) as reply:
            await reply.read()
    except TimeoutError:
        return "hang"
    except aiohttp.ClientError:
        return "no reply"
    return (
        "503 without Retry-After"
        if reply.status == 503 and "Retry-After" not in reply.headers
        else reply.status
    )


def by_key(rows):
    return {(row["user_id"], row["id"]): row["response"] for row in rows}
