"""What each optional idea costs a request: a context of 20 features, budgets, and looking ahead.

The models are what `prudent tune` makes of seeded histories.
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import xgboost

from benchmarks.rig import Run, databases, fill, report, scratch_database, yardstick
from prudent.core.game import BANKING_PAYOFFS
from tests.support.processes import Server, prudent

USERS, ROWS = 100_000, 60_000
FEATURES = {f"f{n}": "category" if n % 5 == 0 else "number" for n in range(1, 21)}
LADDER = {
    name: {"accept": 20 - n, "cheat": 0, "skip": 0}
    for n, name in enumerate(["safe", *(f"give-{n}" for n in range(9))])
}
# Every decision is for a losing offer, and so draws on both budgets. They are too large to run out.
TRUSTING = {
    "kind": "adaptive",
    "newcomers": [{"weight": 1, "counts": {"accept": 500, "cheat": 1, "skip": 1}}],
}
BUDGETS = {"all": {"amount": 1e12, "refill_days": 1}, "card": {"amount": 1e9, "by": "card"}}


def tuned(folder, game, columns):
    history, rules, out = (Path(folder, name) for name in ("history.csv", "game.json", "tuned.json"))
    lines = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
    history.write_text("\n".join([",".join(columns), *lines]))
    rules.write_text(json.dumps(game | {"loss_limit": "off"}))
    prudent("tune", history, "--game-file", rules, "--out", out).check_returncode()
    model = json.loads(out.read_text())["model"]
    assert model.get("context"), "tune kept no context, so there is nothing to measure"
    return model


def with_features(folder):
    """Prudent's model, and the file of a booster that was stopped early on the same rows."""
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-3, 3, (ROWS, 20)).round(3)
    inputs[:, 4::5] = rng.integers(0, 8, (ROWS, 4))
    x, users = inputs.T, rng.integers(0, ROWS // 5, ROWS)
    odds = 0.3 * x[:14].T @ rng.normal(size=14) + 0.4 * x[0] * x[1] + np.sin(x[2] * 2) + (x[4] == 3)
    odds += rng.normal(size=ROWS)[users] - odds.mean() - 2
    cheats = rng.random(ROWS) < 1 / (1 + np.exp(-odds))
    columns = {"user_id": users, "response": np.where(cheats, "cheat", "accept")}
    for name, values in zip(FEATURES, x, strict=True):
        columns[name] = values if FEATURES[name] == "number" else [f"k{v:.0f}" for v in values]
    rows = np.c_[inputs, np.zeros((ROWS, 5))]
    train, test = (xgboost.DMatrix(rows[half::2], cheats[half::2]) for half in (0, 1))
    settings = {"objective": "binary:logistic", "max_depth": 4}
    booster = xgboost.train(
        settings, train, 500, evals=[(test, "held")], early_stopping_rounds=10, verbose_eval=False
    )
    booster.save_model(file := Path(folder, "booster.json"))
    return tuned(folder, {"payoffs": BANKING_PAYOFFS, "features": FEATURES}, columns), str(file)


def with_offers(folder):
    rng = np.random.default_rng(0)
    users, offers = np.arange(ROWS) // 40, rng.integers(0, 10, ROWS)
    accepts = offers + rng.normal(size=ROWS) > rng.uniform(0, 8, ROWS)[users]
    columns = {"user_id": users, "response": np.where(accepts, "accept", "skip")}
    columns |= {"offer": np.array(list(LADDER))[offers], "probability": [0.1] * ROWS}
    return tuned(folder, {"payoffs": LADDER, "offer_matters": True}, columns)


def compare(label, request, bound, ours, theirs, options):
    """Each side is some targets that are loaded at once."""

    def rate(targets):
        with ThreadPoolExecutor() as pool:
            runs = pool.map(lambda t: t.load(request, options.seconds, USERS, 64 // len(targets)), targets)
            return Run(sum(run.rate for run in runs), 0, 0)

    pairs = [(rate(ours), rate(theirs)) for _ in range(options.rounds)]
    a, b = (Run.median(runs).rate for runs in zip(*pairs, strict=True))
    report(f"{request}: {label} ({a:,.0f} / {b:,.0f})", a / b, bound)


def measure(kind, context, booster, ahead, options):
    with ExitStack() as stack:

        def start(url=None):
            return stack.enter_context(Server(url or stack.enter_context(scratch_database(kind))))

        def game(name, model, **parts):
            return fill(server, name, model, USERS, loss_limit="off", **parts)

        server = start()
        plain = game("plain", {part: value for part, value in context.items() if part != "context"})
        featured = replace(game("featured", context, features=FEATURES), features=20)
        database = stack.enter_context(scratch_database(kind))
        usual = stack.enter_context(
            yardstick("conventional", database, USERS, "predicting", BASELINE_MODEL=booster)
        )
        for request in ("get", "decide"):
            compare("20 features / none", request, ">= 0.7", [featured], [plain], options)
            compare(
                "20 features / conventional",
                request,
                ">= 15",
                [featured],
                [replace(usual, features=20)],
                options,
            )

        looking = game("ahead", ahead, payoffs=LADDER, offer_matters=True)
        compare(
            "10 offers, looking ahead / plain",
            "get",
            ">= 0.33",
            [looking],
            [game("ten", "adaptive", payoffs=LADDER)],
            options,
        )

        cards = {"loss_limit": "off", "features": {"card": "id"}}
        free = [replace(fill(server, "free", TRUSTING, USERS, **cards), features=1)]
        bounded = [replace(fill(server, "bounded", TRUSTING, USERS, **cards, budgets=BUDGETS), features=1)]
        compare("two budgets / none", "decide", ">= 0.7", bounded, free, options)
        if kind == "postgres":
            replica = start(server.database_url)
            sides = [[*side, replace(side[0], url=replica.url)] for side in (bounded, free)]
            compare("two budgets / none, two replicas", "decide", ">= 0.7", *sides, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--database", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        models = *with_features(folder), with_offers(folder)
        for kind in databases(options.database):
            print(f"\n{kind}")
            measure(kind, *models, options)


if __name__ == "__main__":
    main()
