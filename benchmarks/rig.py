"""Servers to measure, and wrk to load them with. Everything stays on loopback."""

import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import orjson

from prudent.core.game import BANKING_PAYOFFS
from tests.support.databases import empty_database, sql
from tests.support.processes import free_port, wait_until

HERE = Path(__file__).parent
MODELS = ["logloss", "adaptive"]
RESPONSES = ["accept"] * 5 + ["skip"] * 2 + ["cheat"]


@dataclass
class Run:
    rate: float
    p50: float  # milliseconds
    p99: float

    @classmethod
    def median(cls, runs):
        return cls(
            *(statistics.median(getattr(run, field) for run in runs) for field in ("rate", "p50", "p99"))
        )


@dataclass
class Target:
    """A server, and where it stores a row for each write."""

    url: str
    game: str = "banking"
    database_url: str | None = None
    prefix: str = ""
    features: int = 0

    def stored(self, kind):
        if self.database_url is None or kind not in ("post", "batch", "decide"):
            return None
        table = self.prefix + ("decisions" if kind == "decide" else "observations")
        return sql(self.database_url, f"SELECT count(*) FROM {table}")[0][0]

    def load(self, kind, seconds, users, connections=64):
        """One run of wrk. It counts only with no errors, and a stored row for every reply."""
        before = self.stored(kind)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", HERE / "load.lua"]
        arguments = [kind, self.game, str(users), str(secrets.randbits(30)), str(self.features)]
        output = subprocess.check_output(["wrk", *options, self.url, "--", *arguments], text=True)
        replies, micros, errors, p50, p99 = map(int, output.split()[-5:])
        rows = replies * (1000 if kind == "batch" else 1)
        if errors or not replies or (before is not None and self.stored(kind) - before < rows):
            sys.exit(f"The run does not count: {errors} errors, or rows missing.\n{output}")
        self.settle(kind)
        return Run(rows / micros * 1e6, p50 / 1000, p99 / 1000)

    def settle(self, kind):
        """Wait for the batches that wrk left in the queue."""
        stored = None
        while kind == "batch" and stored != (stored := self.stored(kind)):
            time.sleep(1.5)


@contextmanager
def yardstick(name, database_url=None, users=0, module="baseline", **variables):
    """One of the yardsticks, with its users in place."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"benchmarks.{module}:{name}", "--port", str(port)]
    address = (database_url or "").replace("postgresql://", "postgresql+psycopg://")
    process = subprocess.Popen(
        [*command, "--no-access-log", "--log-level", "error"],
        env=os.environ | {"BASELINE_DATABASE_URL": address, **variables},
    )
    target = Target(f"http://127.0.0.1:{port}", database_url=database_url, prefix="baseline_")

    def answers():
        try:
            return httpx.get(target.url + "/openapi.json", trust_env=False).is_success
        except httpx.TransportError:
            return False

    try:
        wait_until(answers)
        if users:
            sql(
                database_url,
                f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {users}) "
                "INSERT INTO baseline_profiles SELECT 'user-' || i, '[1.0, 0.0, 0.0, 0.0, 0.0]' FROM n",
            )
        yield target
    finally:
        process.kill()
        process.wait()


def fill(server, game, model, users, each=1, **parts):
    """A game with `each` observations for each user, sent through the batch route."""
    rules = {
        "payoffs": BANKING_PAYOFFS,
        "model": {"kind": model} if isinstance(model, str) else model,
        **parts,
    }
    server.http.put(f"/v1/games/{game}", json=rules).raise_for_status()
    rng, total = random.Random(0), users * each
    for start in range(0, total, 10_000):
        rows = [
            {"user_id": f"user-{n // each}", "offer": "safe", "response": rng.choice(RESPONSES)}
            for n in range(start, min(total, start + 10_000))
        ]
        body = orjson.dumps({"observations": rows})
        server.http.post(f"/v1/games/{game}/observations", content=body).raise_for_status()
    return Target(server.url, game, server.database_url)


def sync_milliseconds():
    """The median time to put one page on the disk."""
    times = []
    with tempfile.TemporaryFile(dir=HERE, buffering=0) as file:
        for _ in range(200):
            file.write(bytes(4096))
            started = time.perf_counter()
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def megabytes(server, field="VmRSS"):
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def report(label, ratio, bound):
    """Print a ratio beside its target, such as ">= 10"."""
    sign, number = bound.split()
    met = ratio >= float(number) if sign == ">=" else ratio <= float(number)
    print(f"{label:80}{ratio:8.2f}   target {bound:9}{'' if met else 'MISSED'}", flush=True)


@contextmanager
def scratch_database(kind):
    # Here rather than in the system's temporary folder, which can be memory that syncs for free.
    with (
        tempfile.TemporaryDirectory(dir=HERE, prefix=".scratch-") as folder,
        empty_database(kind, folder) as url,
    ):
        yield url


def databases(only=None):
    if only:
        return [only]
    if os.environ.get("PRUDENT_TEST_POSTGRES_URL"):
        return ["sqlite", "postgres"]
    print("SQLite only: set PRUDENT_TEST_POSTGRES_URL to measure PostgreSQL too.")
    return ["sqlite"]
