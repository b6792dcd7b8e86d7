"""The files that `--out` writes. No plot holds a name from a user's game."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prudent.lab import backtest, experiment

# Okabe and Ito's colours, which stay apart under colour blindness.
STYLES = {
    "tuned": ("#000000", "-"),
    "oracle": ("#999999", ":"),
    "game": ("#000000", "-"),
    "default": ("#000000", "--"),
    "profile": ("#D55E00", "-"),
    "wang": ("#E69F00", "-"),
    "logloss-1": ("#56B4E9", "-"),
    "logloss-0.9": ("#0072B2", "-"),
    "logloss-0.8": ("#CC79A7", "-"),
    "strategies": ("#009E73", "--"),
    "adaptive": ("#009E73", "-"),
    "profile-safe": ("#D55E00", "--"),
    "logloss-0.9-safe": ("#0072B2", "--"),
}
HYBRIDS = ("wang", "logloss-1", "logloss-0.9", "logloss-0.8")
PAPER = ("default", "profile", *HYBRIDS)
BEYOND = ("oracle", "profile", "logloss-0.9", "adaptive", "tuned")
# Each plot of payoffs: its file, its population and its agents.
PAYOFFS = [
    ("figure-4-stepping", "stepping", PAPER),
    ("figure-5-static", "static", PAPER),
    ("figure-6-malicious", "malicious", PAPER),
    ("figure-7-strategies", "stepping", ("default", "profile", "logloss-0.9", "strategies")),
    ("safe-prior", "stepping", ("profile", "profile-safe", "logloss-0.9", "logloss-0.9-safe")),
    *((name, name, BEYOND) for name in ("long-con", "takeover", "mostly-honest", "tempted")),
]
FEWEST_IN_BAND = 20


@contextmanager
def _plot(path: Path, title: str, x: str, y: str) -> Iterator[Axes]:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=x, ylabel=y)
    axes.grid(color="#eeeeee")
    axes.spines[["top", "right"]].set_visible(False)
    yield axes
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def _line(axes: Axes, agent: str, *points: Sequence[float], marker: str = "") -> None:
    colour, dashes = STYLES[agent]
    width = 3.5 if agent == "game" else 1.4  # it may lie under a standard agent
    axes.plot(*points, label=agent, color=colour, linestyle=dashes, linewidth=width, marker=marker)


def write_experiment(results: Sequence[experiment.Result], folder: Path) -> None:
    """The per-round data, and each plot whose population was run."""
    with (folder / "rounds.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["population", "agent", "round", "payoff", "confidence", "accurateness"])
        for r in results:
            writer.writerows([r.population, r.agent, i, *row] for i, row in enumerate(r.rounds.T.tolist()))

    rounds = {(result.population, result.agent): result.rounds for result in results}
    for name, population, agents in PAYOFFS:
        if (population, "profile") in rounds:
            with _plot(folder / f"{name}.png", f"Against {population} users", "Round", "Mean payoff") as axes:
                for agent in agents:
                    if (population, agent) in rounds:
                        _line(axes, agent, rounds[population, agent][0].tolist())
    if ("stepping", "profile") in rounds:
        with _plot(
            folder / "figure-3-confidence.png", "Confidence in stepping users", "Round", "Mean"
        ) as axes:
            axes.plot(rounds["stepping", "profile"][2], "k:", label="accurateness")
            for agent in HYBRIDS:
                _line(axes, agent, rounds["stepping", agent][1].tolist())
            axes.set_ylim(0.6, 1.005)


def write_backtest(results: Sequence[backtest.Result], folder: Path) -> None:
    names = [result.agent for result in results]
    title = "Gain over the game as configured, with 95% intervals"
    with _plot(folder / "payoff.png", title, "Payoff per observation", "") as axes:
        margins = np.nan_to_num([result.margin for result in results])
        axes.errorbar([r.difference for r in results], range(len(names)), xerr=margins, fmt="ko", capsize=3)
        axes.set_yticks(range(len(names)), names)
        axes.axvline(0, color="#999999")
        axes.invert_yaxis()

    with _plot(folder / "calibration.png", "Chance of the hostile response", "Forecast", "Observed") as axes:
        axes.axline((0, 0), slope=1, color="#999999", linestyle=":", label="perfect")
        for result in results:
            if result.agent in ("game", "profile", "adaptive"):
                bands = [band for band in result.calibration if band.observations >= FEWEST_IN_BAND]
                _line(
                    axes, result.agent, [b.forecast for b in bands], [b.observed for b in bands], marker="."
                )
