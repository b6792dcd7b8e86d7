"""Import and export: their time and memory, and what they cost live reads.

    python -m benchmarks.transfer [--rows 1000000] [--before CHECKOUT] [--tenfold]

Each import goes to a new service on SQLite. `--before` also measures another checkout, such as 0.1.0's.
`--tenfold` also measures ten times the rows.
"""

import argparse
import http.client
import os
import random
import statistics
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.rig import report, scratch_database
from tests.support.processes import PRUDENT, Server, environment

ROWS_PER_USER = 20
# The usual p99 is taken beside this, which keeps a core busy as the command does.
IDLE = [sys.executable, "-c", "import time\nend = time.time() + 5\nwhile time.time() < end: pass"]


class Run(NamedTuple):
    seconds: float
    """Of the whole command, start-up included."""
    megabytes: float
    own_seconds: float
    service_seconds: float
    """Both are processor time."""
    p99: float
    """Of live reads meanwhile, in milliseconds."""


def write_history(path: Path, rows: int) -> None:
    """Users and times in random order, and no ids: the most work for the reader."""
    draw, start = random.Random(1), datetime(2022, 1, 1, tzinfo=UTC)
    with path.open("w") as file:
        file.write("user_id,observed_at,offer,response\n")
        for _ in range(rows):
            moment = start + timedelta(seconds=draw.randrange(10**8))
            offer = draw.choice(["safe", "normal", "risky"])
            response = draw.choice(["accept", "cheat", "skip"])
            file.write(
                f"user-{draw.randrange(rows // ROWS_PER_USER)},{moment.isoformat()},{offer},{response}\n"
            )


def processor_seconds(server: Server) -> float:
    """Linux only."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run(server: Server, command: list[str | Path]) -> Run:
    """Meanwhile, a recommendation is read every 10 ms."""
    start, spent, waits = time.perf_counter(), processor_seconds(server), []
    process = subprocess.Popen(command, env=environment(url=server.url), stdout=subprocess.DEVNULL)
    with closing(http.client.HTTPConnection("127.0.0.1", server.settings["port"])) as live:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            asked = time.perf_counter()
            live.request("GET", f"/v1/games/banking/users/user-{random.randrange(1000)}/recommendation")
            reply = live.getresponse()
            assert reply.read()
            assert reply.status == 200
            waits.append(time.perf_counter() - asked)
            time.sleep(0.01)
    _, process.returncode, usage = ended
    if process.returncode:
        sys.exit(f"{command} failed")
    return Run(
        time.perf_counter() - start,
        usage.ru_maxrss / 1e3,
        usage.ru_utime + usage.ru_stime,
        processor_seconds(server) - spent,
        1000 * statistics.quantiles(waits, n=100, method="inclusive")[-1],
    )


def measure(title: str, history: Path, rows: int, formats: list[str]) -> dict[str, Run]:
    with scratch_database("sqlite") as database_url, Server(database_url) as server:
        runs = {"import": run(server, [PRUDENT, "import", history])}
        for format in formats:
            runs[f"export {format}"] = run(
                server, [PRUDENT, "export", "-o", history.with_name(f"o.{format}")]
            )
        usual = run(server, IDLE).p99
    with history.with_name("o.csv").open() as lines:
        assert sum(1 for _ in lines) == rows + 1
    print(f"\n{title}, {rows:,} rows. The usual p99 is {usual:.1f} ms.")
    print(f"{'':15}{'seconds':>9}{'MB':>9}{'own CPU':>9}{'service':>9}{'p99, ms':>9}")
    for name, figures in runs.items():
        print(f"{name:15}", *(f"{figure:9.1f}" for figure in figures), sep="", flush=True)
    return {name: figures._replace(p99=figures.p99 / usual) for name, figures in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--before", type=Path)
    parser.add_argument("--tenfold", action="store_true")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        write_history(history := Path(folder, "history.csv"), options.rows)
        runs = measure("Now", history, options.rows, ["csv", "jsonl", "parquet"])
        for name, now in runs.items():
            report(f"{name}: p99 of live reads / the usual", now.p99, "<= 3")
        if options.before:
            with patch.dict(os.environ, PYTHONPATH=str(options.before / "service")):
                earlier = measure("Before", history, options.rows, ["csv", "jsonl"])
            for name, before in earlier.items():
                target = ">= 3" if name == "import" else ">= 4"
                report(f"{name}: times as fast", before.seconds / runs[name].seconds, target)
        if options.tenfold:
            write_history(history, 10 * options.rows)
            for name, large in measure("Now", history, 10 * options.rows, ["csv", "parquet"]).items():
                report(f"{name}: time for ten times the rows", large.seconds / runs[name].seconds, "<= 12")
                report(f"{name}: peak MB", large.megabytes, "<= 600")


if __name__ == "__main__":
    main()
