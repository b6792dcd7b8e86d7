"""How long reports take on a large game, and what keeping their totals costs writes.

python -m benchmarks.reports [--size 10000000] [--only sqlite|postgres]
"""

import argparse
import asyncio
import random
import statistics
import time
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

from benchmarks.rig import RESPONSES, databases, report, scratch_database
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.schemas.requests import NewObservation, UserObservation
from prudent.scoring.engine.journal import Journal
from prudent.scoring.jobs.compact import compact
from prudent.scoring.service import Service
from prudent.settings import Settings
from prudent.store import totals
from prudent.store.rows import Totals, clock
from prudent.store.schema import migrate
from tests.support.databases import sql
from tests.support.processes import Server

DAYS, EACH, BATCH, ROUNDS = 3 * 365, 20, 10_000, 21
OFFERS = list(BANKING_PAYOFFS)
TRIAL = {"loss_limit": 500, "share": 0.2}
NOW = datetime.now(UTC)
PATHS = {
    "A report by day": "/v1/games/large/report?by=day",
    "A report by offer": "/v1/games/large/report?by=offer",
    "A report by revision": "/v1/games/large/report?by=revision",
    "A trial's result": "/v1/games/large/trial",
    "A scrape": "/metrics",
}


def history(rng, first, count):
    """User by user, as an import sends it, so each batch touches the totals of nearly every day."""
    ages = []
    for number in range(first, first + count):
        ages = ages or sorted(rng.uniform(0, DAYS) for _ in range(EACH))
        yield UserObservation(
            user_id=f"user-{number // EACH:07}",
            offer=rng.choice(OFFERS),
            response=rng.choice(RESPONSES),
            observed_at=NOW - timedelta(ages.pop()),
        )


@contextmanager
def without_totals():
    unused = Totals()
    with patch.object(Journal, "count", lambda *_: unused), patch.object(totals, "add", lambda *_: None):
        yield


async def cost_to_writes(service, kind):
    """Rounds with and without the totals take turns. SQLite runs in this process, so its work is counted."""
    rng, timer = random.Random(1), time.process_time if kind == "sqlite" else time.perf_counter
    await service.put_game("live", Game(payoffs=BANKING_PAYOFFS))

    def live(count):
        for _ in range(count):
            yield (
                f"live-{rng.randrange(5000)}",
                {"offer": rng.choice(OFFERS), "response": rng.choice(RESPONSES)},
            )

    def singles(at_once, times):
        groups = [[(user, NewObservation(**sent)) for user, sent in live(at_once)] for _ in range(times)]

        async def send():
            for group in groups:
                await asyncio.gather(*(service.record("live", *one) for one in group))

        return send

    def batch(rows):
        return lambda: service.record_batch("live", rows)

    firsts = iter(range(0, 10**9, BATCH))
    writes = {
        "single writes, one at a time": lambda: singles(1, 100),
        "single writes, 64 at once": lambda: singles(64, 20),
        "batches of 1,000": lambda: batch([UserObservation(user_id=u, **sent) for u, sent in live(1000)]),
        "an import of three years": lambda: batch(list(history(rng, next(firsts), BATCH))),
    }
    for label, prepare in writes.items():
        ratios = []
        for _ in range(ROUNDS):
            took = {}
            for mode in rng.sample([nullcontext, without_totals], 2):
                send = prepare()
                with mode():
                    started = timer()
                    await send()
                    took[mode] = timer() - started
            ratios.append(took[nullcontext] / took[without_totals])
        report(f"{kind}: time with the totals over without, {label}", statistics.median(ratios), "<= 1.1")


async def fill(service, size):
    """Under a new revision for each tenth, which makes ten times the totals that live traffic would."""
    rng = random.Random(0)
    for first in range(0, size, BATCH):
        game = Game(payoffs=BANKING_PAYOFFS, decision_days=1 + 10 * first // size, trial=TRIAL)
        await service.put_game("large", game)
        await service.record_batch("large", list(history(rng, first, min(BATCH, size - first))))


async def merge(service):
    await compact(service.database, (await service.games())["large"].id, clock())


async def with_service(url, work, *arguments):
    service = Service(Settings(database_url=url, database_timeout=120))
    migrate(service.database.backend)
    try:
        await work(service, *arguments)
    finally:
        await service.close()


def time_reads(kind, url, size):
    with Server(url) as server:
        rows = server.http.get(PATHS["A report by offer"]).json()["items"]
        assert sum(row["observations"] for row in rows) == size
        print(
            f"{kind}: {size:,} observations, {sql(url, 'SELECT count(*) FROM totals')[0][0]:,} rows of totals"
        )
        for label, path in PATHS.items():
            # The slowest, since a scrape that was slow is answered from memory the next time.
            seconds = max(server.http.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5))
            report(f"{kind}: {label.lower()}, slowest of 5, in seconds", seconds, "<= 1")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000_000, help="observations; 0 measures only writes")
    parser.add_argument("--only", choices=["sqlite", "postgres"])
    parser.add_argument("--no-writes", action="store_true", help="measure only reads")
    arguments = parser.parse_args()
    for kind in databases(arguments.only):
        if not arguments.no_writes:
            with scratch_database(kind) as url:
                asyncio.run(with_service(url, cost_to_writes, kind))
        if arguments.size:
            with scratch_database(kind) as url:
                asyncio.run(with_service(url, fill, arguments.size))
                time_reads(kind, url, arguments.size)
                if kind == "postgres":
                    print("After the hourly merge of past days' stripes:")
                    asyncio.run(with_service(url, merge))
                    time_reads(kind, url, arguments.size)


if __name__ == "__main__":
    main()
