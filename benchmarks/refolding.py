"""`prudent check`, and a refold of everyone after a change of model.

python -m benchmarks.refolding [--users 300000] [--before CHECKOUT]
"""

import argparse
import os
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.large import change_model, timed
from benchmarks.rig import MODELS, databases, fill, report, scratch_database
from tests.support.processes import Server, prudent, wait_until


def measure(kind, users):
    """Microseconds for each user of ten observations, apart from the command's start."""
    with scratch_database(kind) as url, Server(url) as server:

        def check():
            return min(timed(lambda: prudent("check", database_url=url).check_returncode()) for _ in range(2))

        fill(server, "banking", MODELS[0], 1)
        start = check()
        fill(server, "bench", MODELS[0], users, each=10)
        seconds = {"check": check() - start}
        started, unfinished = time.perf_counter(), change_model(server, MODELS[1])
        wait_until(lambda: not unfinished(), 3600)
        seconds["refold"] = time.perf_counter() - started
    return {name: taken / users * 1e6 for name, taken in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=300_000)
    parser.add_argument("--before", type=Path, help="another checkout to measure, such as 0.1.0's")
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    for kind in databases(options.database):
        now = measure(kind, options.users)
        print(kind, ", ".join(f"{name}: {micros:.1f} µs a user" for name, micros in now.items()))
        if options.before:
            with patch.dict(os.environ, PYTHONPATH=str(options.before / "service")):
                for name, before in measure(kind, options.users).items():
                    report(f"{name}: times as fast as before ({before:.1f} µs)", before / now[name], ">= 4")


if __name__ == "__main__":
    main()
