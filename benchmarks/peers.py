"""Prudent beside Vowpal Wabbit and River, on the same data. Needs `pip install -e '.[bench]'`.

python -m benchmarks.peers real FILE GAME_FILE    payoff on held-out users of a history
python -m benchmarks.peers simulated              regret against the oracle
python -m benchmarks.peers speed                  observations a second, in process
python -m benchmarks.peers merging                the adaptive model against the exact posterior
"""

import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import typer
import vowpalwabbit
from river import proba

from benchmarks import peers_models as peers
from prudent.cli.lab import load
from prudent.cli.output import print_table
from prudent.core.evidence import Evidence
from prudent.core.models import adaptive
from prudent.core.scorer import Scorer
from prudent.files.flags import Reading
from prudent.lab import experiment, fitting, populations, tuning
from prudent.lab.agents import STANDARD, Agent
from prudent.lab.history import History
from prudent.lab.intervals import margin
from prudent.lab.judging import Judge
from prudent.lab.replay import Replay

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

UNMOVED = [name for name in populations.POPULATIONS if name not in populations.TEMPTATIONS]
FEATURES = {
    "Vowpal Wabbit, user id, stock options": (peers.user_id, False),
    "Vowpal Wabbit, user id": (peers.user_id, True),
    "Vowpal Wabbit, history features": (peers.history_features, True),
    "Vowpal Wabbit, engineered features": (peers.engineered_features, True),
}


def earnings(game, history, scores):
    """The payoff per observation of the offers with the highest scores, within the game's loss limit."""
    return Judge(game, history).earnings(history, Replay(game, history).settle(scores).offers).mean


@app.command()
def real(file: Path, game_file: Path, splits: int = 10):
    """Half of the users train, and the other half are scored."""
    limited, _, history, *_ = load(file, game_file, "", "", Reading())
    bare, payoffs = limited.model_copy(update={"loss_limit": "off"}), Scorer(limited).payoffs
    scores = defaultdict(list)
    for seed in range(splits):
        users = np.random.default_rng(seed).permutation(history.users)
        training, held_out = history.select(users[::2]), history.select(users[1::2])
        agents = {name: STANDARD[name] for name in ("logloss-0.9", "profile", "adaptive")}
        agents["adaptive, fitted without habits"] = Agent(fitting.fit(limited, training))
        agents["prudent tune"] = Agent(tuning.tune(limited, training).game.model)
        for name, agent in agents.items():
            values, chances, _ = Replay(bare, held_out).forecast(agent)
            earned = [earnings(game, held_out, values) for game in (bare, limited)]
            scores[name].append([*earned, -np.log2(chances).mean()])
        forecasts = {"River, Multinomial": peers.river_multinomial(held_out, payoffs.shape[1])}
        for name, (features, tuned) in FEATURES.items():
            forecasts[name] = peers.vowpal_wabbit(features, training, held_out, payoffs, tuned)
        for name, forecast in forecasts.items():
            bits = -np.log2(forecast[np.arange(len(forecast)), held_out.responses]).mean()
            scores[name].append(
                [*(earnings(game, held_out, forecast @ payoffs.T) for game in (bare, limited)), bits]
            )

    tuned, rows = np.array(scores["prudent tune"]), []
    for name, score in scores.items():
        (off, on, bits), wins = np.mean(score, axis=0), (tuned > score).sum(axis=0)
        ratios = tuned.mean(axis=0)[:2] / [off, on]
        ahead = [f"{ratio:.3f}x, {won} of {splits}" for ratio, won in zip(ratios, wins, strict=False)]
        rows.append([name, f"{off:.3f}", ahead[0], f"{on:.3f}", ahead[1], f"{bits:.4f}"])
    header = [
        "Model",
        "Payoff, no limit",
        "Tuned is ahead",
        f"Payoff, limit {limited.limit:g}",
        "Tuned is ahead",
    ]
    print_table([*header, "Log loss"], rows)


@app.command()
def simulated(training_users: int = 500, users: int = 2000):
    """A user's mean shortfall from the oracle over 100 rounds, with no loss limit."""
    game, rows = experiment.banking(), []
    payoffs = Scorer(game).payoffs
    for name in UNMOVED:
        training = History.of_rounds(populations.draw(name, training_users, 100, seed=1).responses)
        drawn = populations.draw(name, users, 100, seed=2)
        held_out, policies = History.of_rounds(drawn.responses), drawn.policies.reshape(-1, 3)
        agents = [
            STANDARD["logloss-0.9"],
            STANDARD["adaptive"],
            Agent(tuning.tune(game, training).game.model),
        ]
        offers = [Replay(game, held_out).play(agent).offers for agent in agents]
        wabbit = peers.vowpal_wabbit(peers.history_features, training, held_out, payoffs)
        offers += [(f @ payoffs.T).argmax(axis=1) for f in (wabbit, peers.river_multinomial(held_out, 3))]
        values = policies @ payoffs.T
        regrets = [held_out.totals(values.max(axis=1) - values[np.arange(len(o)), o]) for o in offers]
        cells = [f"{r.mean():.0f} ± {margin(r.std(ddof=1) / users**0.5, users):.0f}" for r in regrets]
        rows.append([name, *cells, f"{regrets[2].mean() / regrets[0].mean():.2f}"])
    models = ["logloss-0.9", "adaptive", "tuned", "Vowpal Wabbit, history", "River"]
    print_table(["Population", *models, "Tuned / logloss-0.9"], rows)


@app.command()
def speed(users: int = 5000):
    """On one core. Each forecasts a response and then learns it; the best of five runs counts."""
    game, drawn = experiment.banking(), populations.draw("stepping", users, 100, seed=0).responses
    replay, lists = Replay(game, History.of_rounds(drawn)), drawn.tolist()
    outcomes = [Evidence(response) for response in populations.RESPONSES]

    def with_river():
        for responses in lists:
            model = proba.Multinomial([0, 1, 2])
            for response in responses:
                model(response)
                model.update(response)

    def with_vowpal_wabbit():
        model = vowpalwabbit.Workspace("--oaa 3 --probabilities --loss_function logistic --quiet")
        for user, responses in enumerate(lists[: users // 50]):
            for response in responses:
                model.predict(f"|u {user}")
                model.learn(f"{response + 1} |u {user}")
        model.finish()

    runs = {
        "River, Multinomial": (with_river, drawn.size),
        "Vowpal Wabbit": (with_vowpal_wabbit, users // 50 * 100),
    }
    for name in ("logloss-0.9", "adaptive"):
        scorer = Scorer(game.model_copy(update={"model": STANDARD[name].model}))

        def one_by_one(scorer=scorer):
            for responses in lists[: users // 10]:
                state = scorer.newcomer.copy()
                for response in responses:
                    scorer.learn(state, outcomes[response])

        runs[f"{name}, and valuing the offers"] = (partial(replay.forecast, STANDARD[name]), drawn.size)
        runs[f"{name}, a Python call at a time"] = (one_by_one, users // 10 * 100)

    rates = defaultdict(float)
    for _ in range(5):
        for name, (run, observations) in runs.items():
            start = time.thread_time()
            run()
            rates[name] = max(rates[name], observations / (time.thread_time() - start))
    rows = [
        [name, f"{rate / 1e6:.2f}", f"{rate / rates['River, Multinomial']:.2f}"]
        for name, rate in rates.items()
    ]
    print_table(["Model", "Million a second", "Times River"], rows)


@app.command()
def merging(users: int = 1000):
    """The stock model's forecasts, against the same model with room for every hypothesis."""
    game, rows = experiment.banking(), []
    payoffs = Scorer(game).payoffs
    for name in UNMOVED:
        drawn = populations.draw(name, users, 100, seed=0)
        history, values = History.of_rounds(drawn.responses), drawn.policies.reshape(-1, 3) @ payoffs.T
        forecasts, totals = [], []
        for kept in (adaptive.KEPT, 201):
            model = adaptive.build(STANDARD["adaptive"].model, game.responses, game.hostile, kept)
            targets = [np.full(history.observations, b) for b in range(3)]
            forecasts.append(
                np.transpose(
                    [fitting.chances(*model[:2], 3, history.responses, history.lengths, t) for t in targets]
                )
            )
            offers = (forecasts[-1] @ payoffs.T).argmax(axis=1)
            totals.append(f"{values[np.arange(len(offers)), offers].sum() / users:.1f}")
        gaps = np.abs(forecasts[0] - forecasts[1]).sum(axis=1) / 2
        rows.append(
            [name, f"{gaps.mean():.4f}", f"{np.quantile(gaps, 0.99):.3f}", f"{gaps.max():.3f}", *totals]
        )
    print_table(
        ["Population", "Mean gap", "99th percentile", "Largest", "Payoff, merged", "Payoff, exact"], rows
    )


if __name__ == "__main__":
    app()
