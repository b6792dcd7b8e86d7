"""How long the console's pages take on large games, and what loading them does to scoring.

python -m benchmarks.console [--size 1000000] [--database-url URL]
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator
from itertools import islice

import aiohttp
import numpy as np

from benchmarks.stalls import LARGEST, LARGEST_BATCH
from prudent.cli.output import print_table
from prudent.core.game import BANKING_PAYOFFS
from prudent.lab.populations import RESPONSES
from tests.faults.machine import megabytes
from tests.support.processes import Server

GAME = "/v1/games/banking"
PAGES = {
    "Games": "/",
    "Game": "/games/banking",
    "Largest losses, page 2": "/games/banking/users?list=largest-losses&page=2",
    "Search": "/games/banking/users?id=user-5x",
    "Ordinary user": "/games/banking/users/user-100",
    "User with the long history": "/games/banking/users/veteran",
    "Middle of that history": "/games/banking/users/veteran?until=500000",
    "The largest game": "/games/largest",
    "Its model": "/games/largest/model",
    "Its users": "/games/largest/users",
    "Its user with a long history": "/games/largest/users/veteran",
}
REPEATS = 5


def observations(size: int) -> Iterator[dict[str, str]]:
    """`size` users, one in a hundred of them established, and one more with `size` observations."""
    responses = iter(np.random.default_rng(0).choice(RESPONSES, 3 * size, p=[0.85, 0.02, 0.13]).tolist())
    for user in range(size):
        for _ in range(1 if user % 100 else 20):
            yield {"user_id": f"user-{user}", "offer": "risky", "response": next(responses)}
    for number in range(size):
        burst = 0 <= number - size * 2 // 3 < 10
        yield {"user_id": "veteran", "offer": "normal", "response": "cheat" if burst else next(responses)}


def fill(server: Server, size: int) -> None:
    if server.http.get(f"{GAME}/users/veteran/recommendation").json()["observations"]:
        return  # filled by an earlier run
    trial = {"payoffs": BANKING_PAYOFFS, "trial": {"loss_limit": 500, "share": 0.5}}
    server.http.put(GAME, json=trial).raise_for_status()
    server.http.put("/v1/games/largest", json=LARGEST).raise_for_status()
    users = [f"user-{n}" for n in range(size // 1000)] + ["veteran"] * (size // 50)
    largest = ({"user_id": u, "offer": f"o{n % 64}", "response": f"r{n % 61}"} for n, u in enumerate(users))
    for game, rows, step in ("/v1/games/largest", largest, LARGEST_BATCH), (GAME, observations(size), 10_000):
        while batch := list(islice(rows, step)):
            server.http.post(f"{game}/observations", json={"observations": batch}).raise_for_status()


async def timed(http: aiohttp.ClientSession, path: str, body: object = None) -> float:
    started = time.perf_counter()
    async with http.request("POST" if body else "GET", path, json=body) as reply:
        await reply.read()
    return 1000 * (time.perf_counter() - started)


async def score_during(http: aiohttp.ClientSession, work: asyncio.Future[object]) -> list[str]:
    """One caller who recommends and records in turn. Gives the median and 99th percentile of each."""
    reads, writes = [], []
    while not work.done():
        user = f"{GAME}/users/user-{len(reads) * 7 + 1}"
        reads.append(await timed(http, f"{user}/recommendation"))
        writes.append(await timed(http, f"{user}/observations", {"offer": "safe", "response": "accept"}))
        await asyncio.sleep(0.002)
    return [f"{ms:.1f}" for times in (reads, writes) for ms in np.percentile(times, [50, 99])]


async def measure(url: str) -> None:
    async with aiohttp.ClientSession(url, raise_for_status=True) as http:

        async def browse() -> None:
            for _ in range(REPEATS):
                for path in PAGES.values():
                    await timed(http, path)

        await timed(http, "/games/banking/users")  # compiles the templates
        scoring = [["Nothing", *await score_during(http, asyncio.ensure_future(asyncio.sleep(4)))]]
        pages = []
        for name, path in PAGES.items():
            first = asyncio.ensure_future(timed(http, path))
            latencies = await score_during(http, first)
            if first.result() > 300:
                scoring.append([f"First view: {name}", *latencies])
            again = np.median([await timed(http, path) for _ in range(REPEATS)])
            pages.append([name, f"{first.result():,.0f}", f"{again:,.0f}"])
        scoring.append(["Pages, back to back", *await score_during(http, asyncio.ensure_future(browse()))])
    print_table(["Page", "First view, ms", "Again, ms"], pages)
    print()
    print_table(["Scoring during", "Recommend p50, ms", "p99", "Record p50, ms", "p99"], scoring)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--database-url", help="A scratch database. Default: a temporary SQLite file.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        url = options.database_url or f"sqlite:///{folder}/console.db"
        with Server(url) as server:
            fill(server, options.size)
        with Server(url) as server:  # afresh, so that its caches and its peak memory are the console's doing
            before = megabytes(server.process.pid)
            asyncio.run(measure(server.url))
            print(f"\nThe worker's peak memory went from {before} MB to {megabytes(server.process.pid)} MB.")


if __name__ == "__main__":
    main()
