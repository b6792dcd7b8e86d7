"""A large database beside a small one: request rates, reads during bulk work, and what a user waits for."""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.rig import MODELS, RESPONSES, Run, databases, fill, megabytes, report, scratch_database
from prudent import Client
from prudent.core.game import BANKING_PAYOFFS
from tests.support.databases import sql
from tests.support.processes import PRUDENT, Server, environment, prudent, wait_until

SMALL = 100_000
SECONDS = 3


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def compare_rates(small, large, users, model):
    for request in ("post", "get"):
        pairs = [(small.load(request, SECONDS, SMALL), large.load(request, SECONDS, users)) for _ in range(3)]
        usual, ours = (Run.median(runs).rate for runs in zip(*pairs, strict=True))
        report(f"{model}: {request}, large / small ({ours:,.0f} a second)", ours / usual, ">= 0.7")


@contextmanager
def command(server, *arguments):
    process = subprocess.Popen(
        [PRUDENT, *map(str, arguments)], env=environment(url=server.url), stdout=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def reads_during(label, target, users, usual, still_running):
    runs = [target.load("get", SECONDS, users) for _ in range(3)]
    assert still_running(), f"Too short to measure reads during {label}"
    run = Run.median(runs)
    report(f"p99 of reads during {label} / usual ({run.p99:.1f} ms)", run.p99 / usual.p99, "<= 5")


def bulk_work(server, target, users, usual, folder):
    with command(server, "export", "--game", "bench") as export:
        time.sleep(2)
        reads_during("an export", target, users, usual, lambda: export.poll() is None)

    file, rng = Path(folder, "history.csv"), random.Random(1)
    rows = (f"new-{n % 200_000},{rng.choice(RESPONSES)}\n" for n in range(3_000_000))
    file.write_text("user_id,response\n" + "".join(rows))
    with command(server, "import", file, "--game", "bench") as importing, Client(server.url) as client:
        wait_until(lambda: client.recommend("bench", "new-0").observations, 600)
        reads_during("an import", target, users, usual, lambda: importing.poll() is None)


def change_model(server, model):
    server.http.put("/v1/games/bench", json={"payoffs": BANKING_PAYOFFS, "model": {"kind": model}})
    return lambda: sql(server.database_url, "SELECT 1 FROM games WHERE refreshed < revision")


def long_history(server, target, users, usual):
    """One user with a million observations."""
    whale = fill(server, "whale", MODELS[0], 1, each=1_000_000)
    ratio = whale.load("post", SECONDS, 1).rate / target.load("post", SECONDS, users).rate
    report("POST to a user of a million observations / to any user", ratio, ">= 1")
    late = [
        "observe",
        "user-0",
        "cheat",
        "--learn-only",
        "--game",
        "whale",
        "--observed-at",
        "2020-01-01T00:00:00Z",
    ]
    print(f"A late observation for that user: {timed(lambda: prudent(*late, url=server.url)):.1f} s")
    with command(server, *late) as refold:
        run = target.load("get", SECONDS, users)
        refold.wait()
    report(f"p99 of reads during that refold / usual ({run.p99:.1f} ms)", run.p99 / usual.p99, "<= 5")


def waits(server, client):
    """Seconds that a user waits, for each thing that is not on the usual path."""

    def run(*arguments):
        settings = {"url": server.url, "database_url": server.database_url, "game": "bench"}
        return lambda: prudent(*arguments, **settings).check_returncode()

    def get(path):
        return lambda: server.http.get(f"/v1/games/bench/{path}").raise_for_status()

    client.observe("bench", "user-7", "accept", offer="safe", id="wrong")
    actions = {
        "client, 1,000 recommendations in turn": lambda: [client.recommend("bench", n) for n in range(1000)],
        "history": get("users/user-7/observations"),
        "user list by id": get("users"),
        "user list by balance": get("users?sort=balance"),
        "correction": lambda: client.correct("bench", "user-7", "wrong", "cheat"),
        "erasure": lambda: client.erase("bench", "user-7"),
        "prudent --help": run("--help"),
        "prudent recommend": run("recommend", "user-8"),
        "prudent observe": run("observe", "user-8", "skip", "--offer", "safe"),
        "prudent game list": run("game", "list"),
        "prudent migrate": run("migrate"),
        "prudent check": run("check"),
        "prudent prune": run("prune", "--inactive-days", 30),
    }
    seconds = {name: timed(action) for name, action in actions.items()}
    server.stop()
    return seconds | {"start": timed(server.start)}


def measure(kind, users):
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(stack.enter_context(scratch_database(kind)))) for _ in range(2)]
        server, folder = servers[1], stack.enter_context(tempfile.TemporaryDirectory())
        small = fill(servers[0], "bench", MODELS[0], SMALL)
        large = fill(server, "bench", MODELS[0], users, each=10)
        compare_rates(small, large, users, MODELS[0])
        usual = Run.median([large.load("get", SECONDS, users) for _ in range(3)])
        bulk_work(server, large, users, usual, folder)

        started, unfinished = time.perf_counter(), change_model(server, MODELS[1])
        reads_during("a refold", large, users, usual, unfinished)
        wait_until(lambda: time.sleep(1) or not unfinished(), 3600)
        print(f"Refolding every profile: {time.perf_counter() - started:.0f} s")
        unfinished = change_model(servers[0], MODELS[1])
        wait_until(lambda: not unfinished(), 3600)
        compare_rates(small, large, users, MODELS[1])
        print(f"The worker's peak memory: {megabytes(server, 'VmHWM'):.0f} MB")

        columns = [waits(each, stack.enter_context(Client(each.url))) for each in servers]
        for name in columns[0]:
            print(f"{name:40}small {columns[0][name]:8.3f} s   large {columns[1][name]:8.3f} s", flush=True)
        long_history(server, large, users, usual)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1_000_000, help="each gets ten observations")
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    for kind in databases(options.database):
        print(f"\n{kind}")
        measure(kind, options.users)


if __name__ == "__main__":
    main()
