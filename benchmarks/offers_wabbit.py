"""Vowpal Wabbit's contextual bandit, given what Prudent's trees are given."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import vowpalwabbit

from prudent.core.limits import FREE, Limits, withholder
from prudent.lab.books import table_of
from prudent.lab.judging import Judge

DECAYS = np.array([1, 0.95, 0.8, 0.5])
SEARCHED = 10_000  # rows on which the options are chosen
GRID = [
    (f"--cb_type {kind} --learning_rate {rate} --power_t {power} {crosses}", passes)
    for (kind, passes), (rate, power), crosses in itertools.product(
        [("mtr", 1), ("mtr", 3), ("dr", 1)],
        [(0.003, 0), (0.01, 0), (0.03, 0), (0.1, 0.5), (0.5, 0.5), (2, 0.5)],
        ["-q sa", "-q sa -q ar -q af"],
    )
]


class Record:
    """One user's past, as features: of their responses, and of those to each offer and its neighbours."""

    def __init__(self, payoffs):
        self._payoffs = payoffs / np.abs(payoffs).max()
        self._places = np.lexsort([-payoffs.max(axis=1), payoffs.min(axis=1)]).argsort()
        self._decayed, self._by_offer = np.zeros((len(DECAYS), payoffs.shape[1])), np.zeros(payoffs.shape)

    def learn(self, offer, response):
        self._decayed *= DECAYS[:, None]
        self._decayed[:, response] += 1
        self._by_offer[offer, response] += 1

    def lines(self, said=""):
        """A shared line, then one for each offer."""
        shares = self._decayed / (self._decayed.sum(axis=1, keepdims=True) + 0.5)
        count = np.log1p(self._decayed[0].sum()) / 5
        lines = [f"shared |s always count:{count:.3f} {said} |f {_numbered(shares)}"]
        for offer, (place, row) in enumerate(zip(self._places, self._payoffs, strict=True)):
            sides = self._places == place, self._places < place, self._places > place
            counts = np.array(sides) @ self._by_offer
            shares = counts / (counts.sum(axis=1, keepdims=True) + 0.5)
            # What each share is worth under this offer is a product that a linear model could not form.
            lines.append(
                f"|a o{offer} |r {_numbered(shares)} |v best:{row.max():.3f} {_numbered(shares @ row)}"
            )
        return lines

    def label(self, lines, place, offer, response, probability):
        lines[1 + place] = f"0:{-self._payoffs[offer, response]:.4f}:{probability:.5f} {lines[1 + place]}"
        return lines


def _numbered(values):
    return " ".join(f"{i}:{value:.3f}" for i, value in enumerate(np.ravel(values).tolist()) if value)


def examples(game, history):
    """The text of each row, and the order to learn them in. Users arrive staggered."""
    payoffs, texts = table_of(game).payoffs, []
    for start, length in zip(history.starts, history.lengths, strict=True):
        record = Record(payoffs)
        for i in range(start, start + length):
            said = [
                f"n{k}={column[i]:.0f}" if name in history.labels else f"n{k}:{column[i]}"
                for k, (name, column) in enumerate(history.features.items())
                if not np.isnan(column[i])
            ]
            lines, offer, response = record.lines(" ".join(said)), history.offers[i], history.responses[i]
            if history.randomised[i]:
                record.label(lines, offer, offer, response, history.probabilities[i])
            texts.append("\n".join(lines) + "\n\n")
            record.learn(offer, response)
    arrivals = np.random.default_rng(0).uniform(0, 5 * history.lengths.mean(), history.users)
    order = np.argsort(np.arange(len(texts)) + (arrivals - history.starts).repeat(history.lengths))
    return [texts[i] for i in order], order


def _online(texts, options, model=None):
    """One pass, in which each row's best offer is named and the row is then learnt."""
    with tempfile.TemporaryDirectory() as folder:
        data, choices = Path(folder, "data"), Path(folder, "choices")
        data.write_text("".join(texts))
        files = ["-d", str(data), "-p", str(choices), *(["-f", str(model)] if model else [])]
        vowpalwabbit.Workspace(arg_list=[*f"--cb_explore_adf --quiet {options}".split(), *files]).finish()
        return np.array([int(line.partition(":")[0]) for line in choices.read_text().split()])


def trained(game, history):
    """The options that earn most on a third of the users after the rest, and the rows to learn under them."""
    whole, history = history, history.sample(SEARCHED)
    third = np.arange(history.users) % 3 == 0
    first, second = (history.select(np.flatnonzero(part)) for part in (~third, third))
    (early, _), (late, order), judge = examples(game, first), examples(game, second), Judge(game, history)

    def earnings(choice):
        options, passes = choice
        return judge.earnings(
            second, _online(early * passes + late, options)[-len(late) :][order.argsort()]
        ).mean

    options, passes = max(GRID, key=earnings)
    return options, examples(game, whole)[0] * passes


def offers(game, training, held_out):
    """It takes its best offer, and goes on learning through the held-out users."""
    (options, learnt), (texts, order) = trained(game, training), examples(game, held_out)
    return _online(learnt + texts, options)[-len(texts) :][order.argsort()]


def live(game, options, learnt, users, count, epsilon):
    """The totals of the first `count` simulated users, within the game's loss limit. It goes on learning."""
    table, random, totals = table_of(game), np.random.default_rng(0), np.zeros(count)
    tempts = np.column_stack([users.tempts(offer) for offer in game.offers])
    with tempfile.TemporaryDirectory() as folder:
        _online(learnt, options, model := Path(folder, "model"))
        wabbit = vowpalwabbit.Workspace(arg_list=["--quiet", "-i", str(model), "--epsilon", str(epsilon)])
    for user, responses in enumerate(users.responses[:count]):
        record, balance = Record(table.payoffs), 0.0
        for i, usual in enumerate(responses):
            limits = Limits(balance, 0.0, table.loss_limit)
            free = [offer for offer, worst in enumerate(table.worst) if withholder(worst, limits) == FREE]
            shared, *actions = record.lines()
            lines = [shared, *(actions[offer] for offer in free)]
            chances = np.array(wabbit.predict(lines))
            place = random.choice(len(free), p=chances / chances.sum())
            offer = free[place]
            response = users.tempted_responses[user, i] if tempts[user, offer] else usual
            wabbit.learn(record.label(lines, place, offer, response, chances[place]))
            record.learn(offer, response)
            balance += table.payoffs[offer, response]
            totals[user] += table.payoffs[offer] @ (
                users.tempted_policy if tempts[user, offer] else users.policies[user, i]
            )
    wabbit.finish()
    return totals
