"""The processor time and memory of `tune` and `backtest` on a large file: `python -m benchmarks.tuning`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import typer

from prudent.cli.output import print_table

PAYOFFS = {"invoice": {"paid": 0.25, "unpaid": -1}, "prepay": {"paid": 0.05, "unpaid": 0}}
AT_ONCE = 50_000


def write(folder, rows, features):
    """Two years of orders, five a customer. A quarter of the features are categories, and five matter."""
    random, kinds = np.random.default_rng(0), ["number", "number", "number", "category"] * features
    declared = {f"f{i}": kinds[i] for i in range(features)}
    (folder / "game.json").write_text(
        json.dumps({"payoffs": PAYOFFS, "features": declared, "loss_limit": 500})
    )
    nature = random.normal(size=rows // 5)
    with (folder / "orders.csv").open("w") as file:
        print("user_id,response,stake,offered_at,observed_at", *declared, sep=",", file=file)
        for _ in range(rows // AT_ONCE):
            users, x = (
                random.integers(len(nature), size=AT_ONCE),
                random.normal(size=(max(5, features), AT_ONCE)),
            )
            risk = nature[users] + x[0] + x[1] * x[2] + (x[3] > 1) + np.abs(x[4]) - 3.5
            offered = np.datetime64("2020-01-01T00:00:00") + random.integers(730 * 86_400, size=AT_ONCE)
            columns = [
                users,
                np.where(random.logistic(size=AT_ONCE) < risk, "unpaid", "paid"),
                random.lognormal(3.5, 0.7, AT_ONCE).round(2),
                offered,
                offered + random.integers(30 * 86_400, size=AT_ONCE),
                *(
                    x[i].round(3)
                    if kind == "number"
                    else np.char.add("c", (x[i] * 4).astype(int).astype(str))
                    for i, kind in enumerate(declared.values())
                ),
            ]
            texts = [column.astype(str).tolist() for column in columns]
            file.writelines(",".join(cells) + "\n" for cells in zip(*texts, strict=True))


def measure(folder, *arguments):
    command = [sys.executable, "-c", "from prudent.cli.main import main; main()", *arguments]
    with subprocess.Popen(command, cwd=folder) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"prudent {arguments[0]} failed")
    return [arguments[0], f"{usage.ru_utime + usage.ru_stime:.1f}", f"{usage.ru_maxrss / 1024:,.0f}"]


def main(rows: int = 1_000_000, features: int = 20):
    """Run it twice after a change to the code, as the first run also compiles."""
    with tempfile.TemporaryDirectory() as name:
        write(folder := Path(name), rows, features)
        found = [
            measure(folder, "tune", "orders.csv", "--game-file", "game.json", "--out", "tuned.json"),
            measure(folder, "backtest", "orders.csv", "--game-file", "tuned.json"),
        ]
    print_table(["Command", "Processor seconds", "Peak MB"], found)


if __name__ == "__main__":
    typer.run(main)
