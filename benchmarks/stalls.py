"""The heaviest legal requests, sent again and again: what they do to others' p99, and to memory."""

import argparse
import threading
import time
from datetime import UTC, datetime, timedelta

import httpx
import orjson

from benchmarks.rig import Run, databases, fill, megabytes, report, scratch_database
from prudent.core.game import BANKING_PAYOFFS
from tests.support.processes import Server

USERS = 100_000
REQUESTS = "get", "reconnect", "post"
RESPONSES = [f"r{n}" for n in range(64)]
TRACK = dict.fromkeys(("newcomers", "changed"), [{"weight": 1, "counts": dict.fromkeys(RESPONSES, 1)}] * 16)
LARGEST = {
    "payoffs": {f"o{n}": {r: (n * 7 + i) % 23 - 5 for i, r in enumerate(RESPONSES)} for n in range(64)},
    "model": {"kind": "adaptive", **TRACK, "after": dict.fromkeys(RESPONSES[:8], TRACK)},
}
LARGEST_BATCH = 110  # users; the most that it takes


def heavy_requests(server):
    """Each is stored ready, and then yielded as a name and a function that sends it once."""
    http = httpx.Client(base_url=f"{server.url}/v1/games/", timeout=300, trust_env=False)

    def send(method, path, body=None, status=None):
        with http.stream(method, path, content=body and orjson.dumps(body)) as reply:
            for _ in reply.iter_raw():
                pass
        assert reply.status_code == status if status else reply.is_success, (path, reply.status_code)

    def batch(game, users, response, status=None):
        rows = [{"user_id": user, "response": response, "learn_only": True} for user in users]
        send("POST", f"{game}/observations", {"observations": rows}, status)

    def late(game, user, response):
        at = datetime.now(UTC) - timedelta(seconds=5)
        batch(game, [user], response)
        send(
            "POST",
            f"{game}/users/{user}/observations",
            {"response": response, "learn_only": True, "observed_at": at},
        )

    send("PUT", "largest", LARGEST)
    ids = [f"u{n}" for n in range(10_000)]
    for start in range(0, 1500, LARGEST_BATCH):
        batch("largest", ids[start : start + LARGEST_BATCH], "r1")
    yield (
        "largest game: 10,000 recommendations",
        lambda: send("POST", "largest/recommendations", {"user_ids": ids}),
    )
    yield "largest game: a list of 4,000 users", lambda: send("GET", "largest/users?limit=4000")
    yield "largest game: 4,000 users' observations (refused)", lambda: batch("largest", ids[:4000], "r1", 413)
    yield "largest game: the largest batch", lambda: batch("largest", ids[:LARGEST_BATCH], "r1")
    for _ in range(6):
        batch("largest", ["whale"] * 10_000, "r9")
    time.sleep(5)
    yield "largest game: late rows, in a log of 60,000", lambda: late("largest", "whale", "r9")

    send("PUT", "small", {"payoffs": BANKING_PAYOFFS, "loss_limit": "off"})
    yield "a batch of 10,000 users", lambda: batch("small", ids, "accept")
    yield "a page of 10,000 observations", lambda: send("GET", "small/observations?limit=10000")
    for _ in range(10):
        batch("small", ["whale"] * 10_000, "accept")
    time.sleep(5)
    yield "late rows, in a log of 100,000", lambda: late("small", "whale", "accept")


def during(action, target, request, seconds):
    """The usual load's run, and how long the action took meanwhile."""
    done, times = threading.Event(), []

    def repeat():
        while not done.is_set():
            started = time.perf_counter()
            action()
            times.append(time.perf_counter() - started)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        run = target.load(request, seconds, USERS)
    finally:
        done.set()
        thread.join()
    assert times, "The request failed"
    return run, max(times)


def measure(kind, seconds):
    with scratch_database(kind) as url, Server(url) as server:
        target = fill(server, "bench", "logloss", USERS)
        usual = {r: Run.median([target.load(r, seconds, USERS) for _ in range(3)]).p99 for r in REQUESTS}
        print("The usual p99:", ", ".join(f"{request} {p99:.1f} ms" for request, p99 in usual.items()))
        for (name, action), request in ((heavy, r) for heavy in heavy_requests(server) for r in usual):
            run, took = during(action, target, request, seconds)
            report(f"{request} p99 / usual: {name}, {took:.2f} s", run.p99 / usual[request], "<= 5")
        report("The worker's peak memory, MB", megabytes(server, "VmHWM"), "<= 400")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    for kind in databases(options.database):
        print(f"\n{kind}")
        measure(kind, options.seconds)


if __name__ == "__main__":
    main()
