from dataclasses import replace

import numpy as np
import pytest

from prudent.core.fields import DAY
from prudent.core.game import BANKING, Game
from prudent.lab import backtest, boosting, contest, fitting, tuning
from prudent.lab.agents import Agent
from prudent.lab.clock import unripe
from prudent.lab.history import History
from prudent.lab.judging import Judge
from prudent.lab.leaks import giveaways
from prudent.lab.populations import draw
from prudent.lab.replay import Replay
from prudent.lab.seen import seen_by
from tests.lab.histories import SHOP, START, orders

LENDING = Game(payoffs={"lend": {"pay": 10, "steal": -1000}, "refuse": {"pay": 0, "steal": 0}})
WIDE = Game(payoffs={f"offer{a}": {f"r{b:02}": a * (b - 14.0) for b in range(24)} for a in range(3)})


def from_policies(random, policies, lengths):
    edges = policies.cumsum(axis=1)[:, :-1].repeat(lengths, axis=0)
    return History((random.random((len(edges), 1)) > edges).sum(axis=1), lengths)


def long_con(random):
    return History.of_rounds(draw("long-con", 200, 100, seed=random.integers(1000)).responses)


def one_or_two_events(random):
    return from_policies(random, random.dirichlet([8, 0.3, 2], 5000), random.choice([1, 1, 2], 5000))


def rare_thieves(random):
    risk = np.where(random.random(3000) < 0.01, 0.3, 0.0005)
    return from_policies(random, np.c_[1 - risk, risk], random.integers(1, 20, 3000))


def many_responses(random):
    return from_policies(random, random.dirichlet([0.15] * 24, 400), np.full(400, 20))


def streaks(random):
    switches = random.random((100, 100)) < 0.1
    return History.of_rounds((switches.cumsum(axis=1) + random.integers(2, size=(100, 1))) % 2)


def earned(game, history):
    offers = Replay(game.bare(budgets={}), history).play(Agent(game.model)).offers
    return Judge(game, history).earnings(history, offers).mean


@pytest.mark.parametrize(
    ("game", "shape"),
    [
        (BANKING, long_con),
        (BANKING, one_or_two_events),
        (LENDING, rare_thieves),
        (WIDE, many_responses),
        (SHOP, orders),
    ],
)
def test_the_promised_gain_comes_on_new_users(game, shape):
    random = np.random.default_rng(0)
    found, fresh = tuning.tune(game, shape(random)), shape(random)
    trial = next(trial for trial in found.results if trial.agent == found.chosen)
    gain = earned(found.game, fresh) - earned(game, fresh)
    assert gain > 0
    assert gain == pytest.approx(trial.difference, abs=2 * trial.margin)
    assert found.game.bare(model=game.model, budgets={}) == game


def test_habits_are_found_where_there_are_some():
    cheats = np.random.default_rng(0).random((100, 100)) < 0.6
    for i in range(1, 100):
        cheats[:, i] &= ~cheats[:, i - 1]  # never twice running
    found = tuning.tune(BANKING, History.of_rounds(cheats.astype(int)))
    assert found.chosen in ("adaptive-habits", "context")
    assert list(found.game.model.after) == ["accept", "cheat"]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_proven_on_noise_in_a_fair_game(seed):
    game = Game(payoffs={"bet": {"heads": 1, "tails": -1}, "pass": {"heads": 0, "tails": 0}})
    found = tuning.tune(game, History.of_rounds(np.random.default_rng(seed).integers(0, 2, (200, 20))))
    assert (found.chosen, found.game) == ("game", game)


def test_a_few_users_prove_nothing():
    found = tuning.tune(BANKING, History.of_rounds(np.zeros((19, 500), int)))
    assert (found.game, found.results) == (BANKING, [])
    assert "at least 20 users" in found.reason


def test_a_clean_record_too_short_to_hold_a_theft_proves_nothing():
    found = tuning.tune(LENDING, History.of_rounds(np.zeros((50, 3), int)))
    assert max(trial.difference for trial in found.results) > 0
    assert found.game == LENDING


def test_no_fit_sees_the_users_that_it_is_scored_on(monkeypatch):
    # Each user is known by the length of their history.
    lengths, seen, shared = np.arange(1, 31), {}, []
    trainer, score = contest.Contest.trainer, contest.Contest.score

    def spy_on_trainer(self, history):
        seen[made := trainer(self, history)] = set(history.lengths)
        return made

    def spy_on_score(self, fitted, names, history):
        shared.append(seen[fitted] & set(history.lengths))
        return score(self, fitted, names, history)

    monkeypatch.setattr(contest.Contest, "trainer", spy_on_trainer)
    monkeypatch.setattr(contest.Contest, "score", spy_on_score)
    tuning.tune(BANKING, History(np.arange(lengths.sum()) % 3, lengths))
    assert shared == [set()] * contest.FOLDS * 2  # the context has a round of its own


def test_features_that_matter_are_found_and_listed_and_the_game_gets_a_budget():
    history = orders(0)
    found = tuning.tune(SHOP, history)
    assert (found.chosen, next(iter(found.importance))) == ("context", "score")
    assert "card" not in found.importance
    assert found.latest.difference > found.latest.margin
    assert found.game.budgets == {"total": found.budget}
    assert backtest.run(found.game, orders(1)).budgets.honest.users_affected == 0


@pytest.mark.parametrize("limits", [{"loss_limit": "off"}, {"budgets": {"own": {"amount": 1}}}])
def test_no_budget_is_added_to_a_game_without_a_limit_or_with_a_budget(limits):
    game = SHOP.bare(**limits)
    found = tuning.tune(game, orders(0, size=2000))
    assert (found.chosen, found.budget, found.game.budgets) == ("context", None, game.budgets)


def test_features_of_pure_noise_win_nothing():
    found = tuning.tune(SHOP, orders(0, risk=lambda *_: -3))
    assert found.chosen not in ("game", "context")
    assert tuning.tune(found.game, orders(1, risk=lambda *_: -3)).chosen == "game"


def test_what_has_stopped_being_true_does_not_win():
    history = orders(0, risk=lambda score, _, day: np.where(day < 292, -4, 4) * score - 2)
    found = tuning.tune(SHOP, history)
    context = found.results[-1]
    assert (context.proven, context.objection) == (True, "behind on the latest period")
    assert found.chosen != "context"


def with_context(history):
    game = SHOP.bare(loss_limit="off")
    return game.bare(model=boosting.fit(game, fitting.fit(game, history), history).model)


def log_loss(game, history):
    return -np.log2(Replay(game, history).forecast(Agent(game.model)).chance).mean()


def test_a_stale_context_gets_no_credit_for_the_rows_that_it_was_fitted_to():
    def risk(score, country, day):
        return 2 * np.sin(6 * score) - 1.5 + 4 * (day > 200) * (country == 1)

    history, fresh = orders(0, risk=risk), orders(1, size=30_000, users=20_000, risk=risk)
    stale = with_context(history.where(history.offered_at < START + 200 * DAY))
    found, truth = tuning.tune(stale, history), log_loss(stale, fresh)
    assert log_loss(stale, history) < truth - 0.04
    assert found.results[0].log_loss == pytest.approx(truth, abs=0.025)
    assert found.chosen == "context"
    assert earned(found.game, fresh) > earned(stale, fresh)


def test_tuning_again_on_the_same_history_changes_nothing():
    history = orders(0, size=3000)
    assert tuning.tune(with_context(history), history).chosen == "game"


def test_a_context_that_was_fitted_to_another_history_is_judged_as_it_is():
    game, history = (
        with_context(orders(0, size=2000, risk=lambda score, *_: 2 * score - 2)),
        orders(1, size=2000),
    )
    found = tuning.tune(game, history)
    assert found.results[0].log_loss == pytest.approx(log_loss(game, history))
    assert found.chosen == "context"


def test_without_times_a_context_may_have_seen_any_row():
    dated = orders(0, size=1000)
    undated = replace(dated, offered_at=None, observed_at=None)
    later = replace(dated, offered_at=dated.offered_at + 400 * DAY)
    assert seen_by(with_context(undated).model, later).all()
    model = with_context(dated).model
    assert [seen_by(model, h).mean() for h in (dated, undated, later)] == [1, 1, 0]


def test_a_model_behind_a_single_offer_does_not_win_however_much_it_gains():
    found = tuning.tune(SHOP, orders(0, users=1000, risk=lambda *_: -3))
    results = {result.agent: result for result in found.results}
    assert (results["adaptive-stock"].proven, results["adaptive-stock"].objection) == (
        True,
        "behind a single offer",
    )
    assert results[found.chosen].payoff_per_observation > 0.99 * found.single_offer.payoff_per_observation


@pytest.mark.parametrize(
    ("name", "column", "leaks"),
    [
        ("noise", lambda unpaid, noise: unpaid * np.exp(noise), True),
        ("noise", lambda unpaid, noise: np.where(unpaid, noise, np.nan), True),
        ("noise", lambda unpaid, noise: 6 * unpaid + noise, True),
        ("country", lambda unpaid, noise: np.where(noise > 2.8, 1 - unpaid, unpaid), True),
        ("noise", lambda unpaid, noise: 2 * unpaid + noise, False),
        ("country", lambda unpaid, noise: np.arange(len(noise)), False),
        ("card", lambda unpaid, noise: unpaid, False),
    ],
)
def test_a_feature_that_gives_away_the_response_is_noticed(name, column, leaks):
    history = orders(0, risk=lambda score, *_: score - 3.5)
    features = {**history.features, name: 1.0 * column(history.responses, history.features["noise"])}
    assert giveaways(SHOP, replace(history, features=features)) == ({name: "unpaid"} if leaks else {})


def test_the_fit_recovers_the_hazard_and_the_fraud():
    model = fitting.fit(BANKING, long_con(np.random.default_rng(0)))
    commonest = max(model.changed, key=lambda kind: kind.weight).counts
    assert 0.01 < model.hazard < 0.04
    assert commonest["cheat"] / sum(commonest.values()) == pytest.approx(0.9, abs=0.05)


def test_a_fit_for_late_outcomes_forecasts_them_better():
    random = np.random.default_rng(0)
    history, fresh = streaks(random), streaks(random)
    prompt, late = (fitting.fit(BANKING, history, delay) for delay in (0, 10))
    chances = [Replay(BANKING, fresh, delay=10).forecast(Agent(model)).chance for model in (prompt, late)]
    assert np.log(chances[1]).mean() > np.log(chances[0]).mean()


def test_the_latest_offers_are_left_out_while_only_their_bad_news_has_come():
    history = orders(0, size=3000)
    history = replace(history, observed_at=history.offered_at + np.where(history.responses, 2, 60) * DAY)
    so_far = history.where(history.observed_at < history.offered_at.max())
    assert not unripe(history).any()
    assert not unripe(replace(history, observed_at=history.offered_at).where(history.responses == 1)).any()
    assert set(so_far.responses[unripe(so_far)]) == {1}
    assert so_far.responses[~unripe(so_far)].mean() == pytest.approx(history.responses.mean(), abs=0.01)


def test_a_few_huge_stakes_do_not_hide_a_gain():
    history = orders(0, size=3000)
    huge = history.features["score"] == history.features["score"].max()  # one order, which is paid
    found = tuning.tune(
        SHOP.bare(loss_limit="off"), replace(history, stakes=history.stakes * (1 + 9999 * huge))
    )
    best = found.results[-1]
    assert (found.chosen, "stakes capped" in found.reason) == ("context", True)
    assert best.difference < best.margin
