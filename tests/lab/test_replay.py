from fractions import Fraction
from random import Random

import numpy as np
import pytest

from prudent.core.game import BANKING, Game
from prudent.lab import backtest
from prudent.lab.agents import Agent, Rule
from prudent.lab.arena import Player
from prudent.lab.history import History
from prudent.lab.intervals import per_observation
from prudent.lab.populations import Users, draw
from prudent.lab.replay import Replay
from tests import oracle
from tests.core import cases


def by_the_oracle(game, responses, delay, decisions):
    """One user's offers, and their lowest balance."""
    table = {a: {b: Fraction(str(p)) for b, p in row.items()} for a, row in game["payoffs"].items()}
    offers, balances = [], [0]
    for i, response in enumerate(responses):
        known = max(0, i - delay)
        exposure = sum(max(0, -min(table[a].values())) for a in offers[known:] if a and decisions)
        offers.append(offer := oracle.recommend(game, responses[:known], balances[known], exposure)["offer"])
        balances.append(balances[-1] + (table[offer][response] if offer else 0))
    return offers, float(min(balances))


@pytest.mark.parametrize("kind", cases.KINDS)
@pytest.mark.parametrize(("delay", "decisions"), [(0, True), (1, True), (4, True), (4, False), (100, True)])
def test_a_replay_and_a_simulation_make_the_oracles_offers(kind, delay, decisions):
    random = Random(f"{kind} {delay}")
    for _ in range(12):
        plain = cases.game(random, kind)
        game = Game(**plain)
        users = [[game.hostile, *cases.history(random, plain, 24)] for _ in range(2)]
        history = History(
            np.array([game.responses.index(b) for own in users for b in own]),
            np.array([len(own) for own in users]),
        )
        offers, lowest = zip(*(by_the_oracle(plain, own, delay, decisions) for own in users), strict=True)
        if decisions:
            books = Replay(game, history, delay).play(Agent(game.model))
            assert [[*game.offers, None][i] for i in books.offers] == offers[0] + offers[1]
            assert books.lowest_balance.tolist() == list(lowest)
            assert min(lowest) >= -game.limit

        responses = history.select(np.array([0])).responses[None]
        policies = np.eye(len(game.responses))[responses]
        scripted = Users(policies, responses, np.zeros(1, int), policies[0, 0], responses)
        played = Player(game, Agent(game.model), delay, decisions).play(scripted)
        assert [[*game.offers, None][i] for i in played.offers[0]] == offers[0]
        assert min(0, played.balance.min()) == lowest[0]


def test_combining_strategies_draws_from_a_mixed_maxmin():
    payoffs = {"left": {"a": 3, "b": -1}, "right": {"a": -1, "b": 1}}
    game = Game(payoffs=payoffs, model={"kind": "fixed", "confidence": 0.4}, loss_limit="off")
    books = Replay(game, History.of_rounds(np.zeros((1, 20_000), int))).play(
        Agent(game.model, Rule.STRATEGIES)
    )
    assert np.mean(books.offers == game.offers.index("left")) == pytest.approx(0.4 + 0.6 / 3, abs=0.01)


def test_a_backtest_by_hand():
    # `profile` answers safe, risky, safe to the first user, and safe to the second.
    history = History(np.array([0, 1, 2, 1]), np.array([3, 1]))
    results = {result.agent: result for result in backtest.run(BANKING, history).results}
    profile = results["profile"]
    assert results["game"].payoff_per_observation == 1 / 4
    assert (profile.payoff_per_observation, profile.difference, profile.worst_loss) == (-99 / 4, -25, 99.5)
    assert profile.offers == {"risky": 0.25, "normal": 0, "safe": 0.75}
    assert profile.log_loss == pytest.approx(np.log2([3, 6, 9, 3]).mean())
    assert profile.margin == pytest.approx(12.706 * 12.5, rel=1e-4)
    assert [(b.observations, b.observed) for b in profile.calibration] == [(1, 1), (2, 0.5), (1, 0)]


def test_a_backtest_in_pieces_equals_one_whole(monkeypatch):
    history = History.of_rounds(draw("takeover", 50, 100, seed=0).responses)
    whole = backtest.run(BANKING, history, delay=3)
    monkeypatch.setattr(backtest, "PIECE", 70)
    pieces = backtest.run(BANKING, history, delay=3)
    for name in ("payoff_per_observation", "margin", "log_loss", "worst_loss", "offers"):
        assert getattr(pieces.results[-2], name) == pytest.approx(getattr(whole.results[-2], name))
    assert vars(pieces.loss_limits[0]) == pytest.approx(vars(whole.loss_limits[0]))


def test_the_interval_covers_the_truth_although_users_differ():
    random, covered = np.random.default_rng(0), []
    for _ in range(1000):
        lengths = random.integers(1, 50, 100)
        mean, margin = per_observation(lengths * random.normal(2, 1, 100), lengths)
        covered.append(abs(mean - 2) <= margin)
    assert 0.92 < np.mean(covered) < 0.97


def test_a_sample_is_bounded_and_keeps_each_users_start():
    lengths = np.array([100_000, *[3] * 5000])
    sample = History(np.concatenate([np.arange(n) for n in lengths]), lengths).sample(20_000)
    assert sample.users > 4900
    assert sample.observations <= 20_000
    assert sample.responses.tolist() == [i for n in sample.lengths for i in range(n)]
