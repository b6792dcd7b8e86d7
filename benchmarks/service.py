"""The service beside its yardsticks, alternating in one run: `make bench`."""

import argparse
import json
import math
from collections import defaultdict
from contextlib import ExitStack

from benchmarks.rig import (
    MODELS,
    Run,
    databases,
    fill,
    report,
    scratch_database,
    sync_milliseconds,
    yardstick,
)
from tests.support.processes import Server, prudent

USERS = 100_000
SIMULATED_USERS = 1000
# What is sent, to how many users, over how many connections.
LOADS = {
    "POST": ("post", USERS, 64),
    "GET": ("get", USERS, 64),
    "POST, one connection": ("post", USERS, 1),
    "GET, one connection": ("get", USERS, 1),
    "decision": ("decide", USERS, 64),
    "POST, one user": ("post", 1, 64),
    "GET and POST": ("mix", SIMULATED_USERS, 64),
    "batches of 1,000": ("batch", USERS, 64),
}


def measure(kind, rounds, seconds):
    """The median run of each server under each load."""
    with ExitStack() as stack:

        def database():
            return stack.enter_context(scratch_database(kind))

        targets = {"bare": (stack.enter_context(yardstick("bare")), list(LOADS)[:2])}
        conventional = stack.enter_context(yardstick("conventional", database(), USERS))
        targets["conventional"] = conventional, list(LOADS)[:4]
        for model in MODELS:
            targets[model] = fill(stack.enter_context(Server(database())), "bench", model, USERS), list(LOADS)
        runs = defaultdict(list)
        for load, (request, users, connections) in LOADS.items():
            length = seconds * 4 if request == "batch" else seconds  # each batch waits for 63 others
            for _ in range(rounds):
                for name, (target, loads) in targets.items():
                    if load in loads:
                        runs[name, load].append(target.load(request, length, users, connections))
                    if load == "GET and POST" and name in MODELS:
                        runs[name, "simulate"].append(simulate(target, seconds * runs[name, load][-1].rate))
        return {key: Run.median(values) for key, values in runs.items()}


def simulate(target, requests):
    size = ["--users", SIMULATED_USERS, "--rounds", math.ceil(requests / 2 / SIMULATED_USERS)]
    result = prudent("simulate", "--url", target.url, "--game", target.game, "--json", *size)
    result.check_returncode()
    return Run(json.loads(result.stdout)["requests_per_second"], 0, 0)


def ratios(runs, model):
    """Each target: what is compared, the ratio, and the bound that it should meet."""
    post, usual_post = runs[model, "POST"].rate, runs["conventional", "POST"].rate
    for load, times, share in [("POST", 15, 0.25), ("GET", 15, 0.6)]:
        ours, usual, alone = runs[model, load], runs["conventional", load], f"{load}, one connection"
        yield f"{load} / conventional", ours.rate / usual.rate, f">= {times}"
        yield f"{load} / bare", ours.rate / runs["bare", load].rate, f">= {share}"
        yield f"{load} p99 / median", ours.p99 / ours.p50, "<= 3"
        yield f"{load} p99 / conventional's", ours.p99 / usual.p99, "<= 0.2"
        yield f"{alone} / conventional", runs[model, alone].rate / runs["conventional", alone].rate, ">= 1"
    yield "decision / POST", runs[model, "decision"].rate / post, ">= 0.7"
    yield "batches / conventional POST", runs[model, "batches of 1,000"].rate / usual_post, ">= 60"
    yield "one user / POST", runs[model, "POST, one user"].rate / post, ">= 0.5"
    yield "simulate / wrk", runs[model, "simulate"].rate / runs[model, "GET and POST"].rate, ">= 0.7"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    for kind in databases(options.database):
        print(f"\n{kind}; the disk syncs a page in {sync_milliseconds():.2f} ms")
        runs = measure(kind, options.rounds, options.seconds)
        for (name, load), run in runs.items():
            print(
                f"{name:13}{load:22}{run.rate:9,.0f} a second   p50 {run.p50:7.1f} ms   p99 {run.p99:7.1f} ms"
            )
        for model in MODELS:
            for label, ratio, bound in ratios(runs, model):
                report(f"{model}: {label}", ratio, bound)


if __name__ == "__main__":
    main()
