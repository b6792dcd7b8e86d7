"""The context model beside its peers. Needs `pip install -e '.[bench]'`.

python -m benchmarks.context real FILE GAME_FILE   log loss and payoff on held-out users of a history
python -m benchmarks.context speed                 one recommendation, in process, up to the largest game
"""

import time
import timeit
from collections import defaultdict
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import typer

from prudent.cli.lab import load
from prudent.cli.output import print_table
from prudent.core.game import Game
from prudent.core.limits import Limits
from prudent.core.models.context import MAX_CORRECTED, MAX_CURVES, MAX_KNOTS, MAX_NODES
from prudent.core.scorer import Scorer
from prudent.files.flags import Reading
from prudent.lab import boosting, fitting
from prudent.lab.agents import Agent
from prudent.lab.books import table_of
from prudent.lab.judging import Judge
from prudent.lab.replay import Replay
from tests.core import cases

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def bits(chances):
    return -np.log2(chances).mean()


def base_for(game, history):
    """As `tune` picks it: with habits or without, by the log loss of users that the fit never saw."""
    fitted, checked = (
        history.select(np.flatnonzero((np.arange(history.users) % 3 == 0) == c)) for c in (0, 1)
    )
    losses = [
        bits(Replay(game, checked).forecast(Agent(fitting.fit(game, fitted, habits=h))).chance)
        for h in (False, True)
    ]
    return fitting.fit(game, history, habits=bool(np.argmin(losses)))


@app.command()
def real(file: Path, game_file: Path, splits: int = 5):
    """Half of the users train, and the other half are scored on the clock, with no loss limit."""
    from benchmarks import context_peers as peers

    game, _, history, *_ = load(file, game_file, "", "", Reading())
    game, scores = game.bare(loss_limit="off"), defaultdict(list)
    rivals = {
        "LightGBM pipeline": peers.pipeline,
        "Scorecard": peers.scorecard,
        "Vowpal Wabbit": peers.vowpal_wabbit,
    }
    for seed in range(splits):
        users = np.random.default_rng(seed).permutation(history.users)
        training, held_out = history.select(users[::2]), history.select(users[1::2])
        replay, judge, base = Replay(game, held_out), Judge(game, held_out), base_for(game, training)
        found = {}
        for name, model in {
            "Context": boosting.fit(game, base, training).model,
            "Responses only": base,
        }.items():
            found[name] = replay.forecast(Agent(model))[:2]
        tables = peers.tables(game, training, held_out)
        for name, rival in rivals.items():
            forecasts = rival(*tables)
            values = forecasts @ table_of(game).payoffs.T * held_out.amounts[:, None]
            found[name] = values, forecasts[np.arange(len(forecasts)), held_out.responses]
        for name, (values, chances) in found.items():
            scores[name].append([bits(chances), judge.earnings(held_out, replay.settle(values).offers).mean])
        single = replay.single(Judge(game, training).best_single_offer(training))
        scores["Best single offer"].append([np.nan, judge.earnings(held_out, single.offers).mean])

    own, rows = np.array(scores["Context"])[:, 0], []
    for name, score in scores.items():
        losses, payoffs = np.transpose(score)
        lead = f"{own.mean() / losses.mean() - 1:+.2%}, lower in {(own < losses).sum()} of {splits}"
        compared = name != "Context" and not np.isnan(losses).any()
        rows.append([name, f"{losses.mean():.4f}", lead * compared, f"{payoffs.mean():.4g}"])
    print_table(["Model", "Log loss", "The context's", "Payoff"], rows)


def sized(random, offers, responses, corrected, nodes, curves, *, ahead):
    """A game whose context has about so many nodes and curves."""
    names = [f"b{i}" for i in range(responses)]
    payoffs = {f"a{i}": {b: random.uniform(-9, 9) for b in names} for i in range(offers)}
    context = cases.context(random, names[:corrected], list(payoffs) if ahead else ())
    knots, places = list(range(MAX_KNOTS // MAX_CURVES)), range(len(context["inputs"]))

    def correction():
        made = cases.correction(random, places, trees=int(nodes / corrected / 15.5))
        curve = {"knots": knots, "effects": [0.01] * len(knots)}
        return {
            **made,
            "curves": [{**curve, "input": random.choice(places)} for _ in range(curves // corrected)],
        }

    context["corrections"] = {b: correction() for b in names[:corrected]}
    if ahead:
        context["offers"] |= {"tried": list(payoffs), "corrections": context.pop("corrections")}
    model = {"kind": "adaptive", "context": context}
    if responses == 64:
        kinds = [{"weight": 1, "counts": cases.weights(random, names)} for _ in range(16)]
        track = {"newcomers": kinds, "changed": kinds}
        model |= {**track, "after": dict.fromkeys(names[:8], track)}
    return {"payoffs": payoffs, "model": model, "features": cases.FEATURES, "offer_matters": ahead}


@app.command()
def speed():
    """Processor time, best of five."""
    random, rows = Random(0), []
    usual = sized(random, 10, 2, 1, MAX_NODES, 40, ahead=False)
    games = {
        "10 offers, no context": {**usual, "model": {"kind": "adaptive"}},
        "10 offers, the most nodes": usual,
        "10 offers, looking ahead with 5,000 nodes": sized(random, 10, 2, 1, 5000, 40, ahead=True),
        "The largest game, looking ahead": sized(
            random, 64, 64, MAX_CORRECTED, MAX_NODES, MAX_CURVES, ahead=True
        ),
    }
    for name, game in games.items():
        scorer = Scorer(Game(**game))
        call = partial(
            scorer.recommend,
            cases.folded(scorer, cases.outcomes(random, game)),
            Limits(),
            cases.situation(random),
        )
        calls = [call, partial(call, explain=True), lambda game=game: Scorer(Game(**game))]
        times = [
            min(timeit.repeat(c, number=n, timer=time.thread_time)) / n
            for c, n in zip(calls, (50, 50, 1), strict=True)
        ]
        rows.append([name, *(f"{1e6 * seconds:,.1f}" for seconds in times), f"{scorer.cost:,.0f}"])
    print_table(["Game", "µs to recommend", "With reasons", "To check and load", "Scorer.cost"], rows)


if __name__ == "__main__":
    app()
