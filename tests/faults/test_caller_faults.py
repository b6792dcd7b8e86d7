"""Callers leave in the middle of a request, or ask for too much."""

import asyncio
import json
import random
import socket
import struct
import time
from collections import Counter

from tests.faults.load import GAME, Load, attempt, by_key, open_session
from tests.faults.machine import LONG
from tests.faults.verdict import assert_nothing_lost
from tests.support.calls import head
from tests.support.processes import Server

RESET = struct.pack("ii", 1, 0)  # as SO_LINGER, makes close() abort the connection


def batch(name, size):
    return [
        {"user_id": f"bulk-{row}", "id": f"{name}", "offer": "safe", "response": "accept"}
        for row in range(size)
    ]


def test_callers_disconnect(own_database):
    dice = random.Random(0)
    resent = {}
    with Server(own_database) as server:
        with Load(server.url) as load:
            for number in range(2000 if LONG else 100):
                rows = batch(number, dice.choice([1, 1, 50]))
                body = json.dumps({"observations": rows}).encode()
                request = head("POST", f"{GAME}/observations", f"Content-Length: {len(body)}") + body
                whole = number % 2
                with server.connect() as link:
                    link.sendall(request if whole else request[: dice.randrange(len(request))])
                    time.sleep(dice.uniform(0, 0.005))
                    if dice.random() < 0.5:
                        link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET)
                if whole:  # it may have been stored, so its caller asks again
                    counts = server.http.post(f"{GAME}/observations", content=body).raise_for_status().json()
                    assert sorted([counts["created"], counts["duplicates"]]) == [0, len(rows)]
                    resent |= by_key(rows)
        assert_nothing_lost(server, load, also=resent)
        assert '"level": "error"' not in server.log


def test_ten_times_more_load_than_it_can_serve(own_database):
    # Batches, because no sender on the same machine can make ten times the service's rate of single requests.
    size, seconds = 1000, 20 if LONG else 2
    template = json.dumps({"observations": batch("NAME", size)}).encode()
    outcomes = {}

    async def send(session, name):
        body = template.replace(b"NAME", name.encode())
        outcomes[name] = await attempt(session, "POST", f"{GAME}/observations", data=body)

    async def flood(url):
        async with open_session(url) as session, asyncio.TaskGroup() as group:
            started = time.monotonic()
            await asyncio.gather(*(send(session, f"calm-{number}") for number in range(10)))
            served = 10 / (time.monotonic() - started)
            started, total = time.monotonic(), int(10 * served * seconds)
            for number in range(total):
                await asyncio.sleep(started + number / (10 * served) - time.monotonic())
                group.create_task(send(session, f"flood-{number}"))
            offered = total / (time.monotonic() - started)
            print(f"Rows a second: {served * size:,.0f} served, then {offered * size:,.0f} offered")

    with Server(own_database) as server:
        with Load(server.url) as load:
            asyncio.run(flood(server.url))
        print(Counter(outcomes.values()))
        assert set(outcomes.values()) == {200, 503}
        taken = by_key(
            row for name, outcome in outcomes.items() if outcome == 200 for row in batch(name, size)
        )
        assert_nothing_lost(server, load, also=taken)
