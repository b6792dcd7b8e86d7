"""Offers that change behaviour, beside Vowpal Wabbit's contextual bandit. Needs `pip install -e '.[bench]'`.

python -m benchmarks.offers real FILE GAME_FILE   payoff on held-out users of a randomised history
python -m benchmarks.offers simulated             live payoff after a pilot
python -m benchmarks.offers coverage              how often the backtest's interval holds the truth
python -m benchmarks.offers speed                 what looking ahead costs a recommendation
"""

import statistics
import timeit
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks import offers_wabbit as wabbit
from benchmarks.rig import Target, report, scratch_database
from prudent.cli.lab import load
from prudent.cli.output import print_table
from prudent.core.game import BANKING, Game
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer
from prudent.files.flags import Reading
from prudent.lab import pilots, populations, tuning
from prudent.lab.agents import SIMULATED, Agent
from prudent.lab.arena import Player
from prudent.lab.books import table_of
from prudent.lab.history import History
from prudent.lab.intervals import per_observation
from prudent.lab.judging import Judge
from prudent.lab.replay import Replay
from tests.support.processes import Server

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
ROUNDS = 100


def looking(model, horizon):
    """The same model with another horizon, if it has one."""
    context = getattr(model, "context", None)
    if not context or not context.offers:
        return model
    offers = context.offers.model_copy(update={"horizon": horizon})
    return model.model_copy(update={"context": context.model_copy(update={"offers": offers})})


@app.command()
def real(file: Path, game_file: Path, splits: int = 5):
    """Half of the users train. The other half are scored by the backtest's doubly robust estimate."""
    game, _, history, *_ = load(file, game_file, "", "", Reading())
    scores = defaultdict(list)
    for seed in range(splits):
        users = np.random.default_rng(seed).permutation(history.users)
        training, held_out = history.select(users[::2]), history.select(users[1::2])
        replay, judge, tuned = Replay(game, held_out), Judge(game, held_out), tuning.tune(game, training).game
        plain = tuning.tune(game.bare(offer_matters=False), training).game
        offers = {
            "prudent tune": replay.play(Agent(tuned.model)).offers,
            "The same, paying for trials that go unanswered": replay.settle(
                replay.forecast(Agent(tuned.model), look_ahead=True).scores
            ).offers,
            "prudent tune, without offer_matters": replay.play(Agent(plain.model)).offers,
            "The best single offer, in hindsight": replay.single(judge.best_single_offer(held_out)).offers,
            "Vowpal Wabbit": wabbit.offers(game, training, held_out),
        }
        for name, made in offers.items():
            scores[name].append(judge.earnings(held_out, made).mean)
    own = np.array(scores["prudent tune"])
    rows = [
        [name, f"{np.mean(s):.2f}", f"{own.mean() / np.mean(s):.3f}x", f"{(own > s).sum()} of {splits}"]
        for name, s in scores.items()
    ]
    print_table(["Model", "Payoff", "tune earns", "tune is ahead"], rows)


@app.command()
def simulated(
    pilot: int = 400, explore: float = 0.5, users: int = 2000, peer_users: int = 300, only: str = ""
):
    """A user's mean total over 100 rounds of banking with its loss limit, from its gap to the oracle's."""
    game = BANKING.bare(offer_matters=True)
    for name in [only] if only else ["tempted", "strategic", "mostly-honest"]:
        history = pilots.pilot(game.bare(explore=explore), name, pilot, ROUNDS, seed=0)
        drawn, tuned = populations.draw(name, users, ROUNDS, seed=1), tuning.tune(game, history).game.model
        agents = {
            "Oracle": SIMULATED["oracle"],
            "The paper's rule": Agent(BANKING.model),
            "prudent tune, without offer_matters": Agent(
                tuning.tune(BANKING, replace(history, probabilities=None)).game.model
            ),
            "prudent tune": Agent(tuned),
            "The same, not looking ahead": Agent(looking(tuned, 0)),
        }
        found = {
            title: Player(game, agent).play(drawn).expected.sum(axis=1) for title, agent in agents.items()
        }
        if peer_users:
            options, learnt = wabbit.trained(game, history)
            for epsilon in (0, 0.02):
                live = wabbit.live(game, options, learnt, drawn, peer_users, epsilon)
                found[f"Vowpal Wabbit, epsilon {epsilon}"] = live
        rows = []
        for title, totals in found.items():
            gap, margin = per_observation(totals - found["Oracle"][: len(totals)], np.ones(len(totals)))
            rows.append([title, f"{found['Oracle'].mean() + gap:,.0f}", f"{margin:.0f}"])
        print_table([name, "Payoff", "±"], rows)


def _truth(game, population, model, users=5000):
    """The true payoff of the model's choices in a pilot, of each single offer, and of the model live."""
    drawn, payoffs = populations.draw(population, users, ROUNDS, seed=1), table_of(game).payoffs
    history = Player(game, Agent(BANKING.model)).play(drawn).history()
    tempts = np.column_stack([drawn.tempts(offer) for offer in game.offers])[history.owners]
    values = np.where(tempts, payoffs @ drawn.tempted_policy, drawn.policies.reshape(-1, 3) @ payoffs.T)
    chosen = values[np.arange(len(values)), Replay(game, history).play(Agent(model)).offers]
    truth = {f"always-{offer}": values[:, i].mean() for i, offer in enumerate(game.offers)}
    live = Player(game.bare(explore=0), Agent(model)).play(drawn).expected.mean()
    return {**truth, "game": chosen[history.randomised].mean(), "live": live}


@app.command()
def coverage(runs: int = 100, pilot: int = 100, explore: float = 0.5):
    """Each run backtests one tuned model on a new pilot of `tempted` users, with no loss limit."""
    game, covered, means = BANKING.bare(offer_matters=True, loss_limit="off", explore=explore), [], []
    tuned = pilots.tuned(game, "tempted", 200, ROUNDS, seed=runs, explore=explore)
    truth = _truth(game, "tempted", tuned.model)
    for seed in range(runs):
        history = pilots.pilot(game, "tempted", pilot, ROUNDS, seed)
        replay, judge = Replay(tuned, history), Judge(tuned, history)
        best = judge.best_single_offer(history)
        single, own = (
            per_observation(*judge.earnings(history, books.offers)[:2])
            for books in (replay.single(best), replay.play(Agent(tuned.model)))
        )
        cases = [(single, truth[f"always-{game.offers[best]}"]), (own, truth["game"]), (own, truth["live"])]
        covered.append([abs(mean - true) <= margin for (mean, margin), true in cases])
        means.append([(true, *estimate) for estimate, true in cases])
    titles = "The best single offer", "The tuned model's choices in the pilot", "The tuned model, live"
    rows = [
        [title, f"{true:.2f}", f"{mean:.2f} ± {margin:.2f}", f"{count} of {runs}"]
        for title, (true, mean, margin), count in zip(
            titles, np.mean(means, 0), np.sum(covered, 0), strict=True
        )
    ]
    print_table(["Truth", "Payoff", "Mean estimate", "Covered"], rows)


def _ladder(users, rounds=30):
    """Ten discounts, drawn at random, to shoppers who each need one of them."""
    payoffs = {f"off-{i}": {"buys": 20 - i, "leaves": 0} for i in range(10)}
    random = np.random.default_rng(0)
    offers = random.integers(10, size=(users, rounds))
    leaves = random.random(offers.shape) > np.where(offers >= random.integers(10, size=(users, 1)), 0.9, 0.05)
    history = replace(History.of_rounds(leaves.astype(int)), offers=offers.ravel())
    return Game(payoffs=payoffs, offer_matters=True), replace(
        history, probabilities=np.full(offers.size, 0.1)
    )


@app.command()
def speed(users: int = 2000, rounds: int = 5, seconds: int = 2):
    """Recommendations in a game of 10 offers: over HTTP as in `benchmarks.service`, and in process."""
    game, history = _ladder(users)
    tuned = tuning.tune(game, history).game
    games = {"plain": game.bare(offer_matters=False, model={"kind": "adaptive"}), "ahead": tuned}
    rows = [
        {"user_id": f"user-{user}", "offer": game.offers[offer], "response": game.responses[response]}
        for user, offer, response in zip(history.owners, history.offers, history.responses, strict=True)
    ]
    rates, micros = defaultdict(list), {}
    with scratch_database("sqlite") as database, Server(database) as server:
        for name, rules in games.items():
            server.http.put(f"/v1/games/{name}", json=rules.model_dump(exclude_none=True)).raise_for_status()
            for start in range(0, len(rows), 10_000):
                batch = {"observations": rows[start : start + 10_000]}
                server.http.post(f"/v1/games/{name}/observations", json=batch).raise_for_status()
            scorer = Scorer(rules)
            recommend = partial(scorer.recommend, scorer.newcomer, Limits())
            micros[name] = min(timeit.repeat(recommend, number=1000)) * 1000
        for name in [*games] * rounds:
            rates[name].append(Target(server.url, name).load("get", seconds, users).rate)
    rate = {name: statistics.median(runs) for name, runs in rates.items()}
    rows = [[name, f"{rate[name]:,.0f}", f"{micros[name]:.1f}"] for name in games]
    print_table(["Game", "Requests a second", "Microseconds in process"], rows)
    report("looking ahead / plain", rate["ahead"] / rate["plain"], ">= 0.333")


if __name__ == "__main__":
    app()
