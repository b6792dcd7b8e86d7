"""What a data scientist would build in place of a context. All get the same inputs."""

import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import vowpalwabbit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from prudent.core.models import Adaptive, Context
from prudent.lab import inputs
from prudent.lab.boosting import choosing

# These come from Prudent's own model, which a peer would not have.
OWN = ("user.forecast", "user.confidence")
FOLDS = 3


class Table(NamedTuple):
    """The features, the stake and the facts of each row, as they stood when its offer was made."""

    rows: np.ndarray
    responses: np.ndarray
    users: np.ndarray
    categories: list[int]
    width: int

    def folds(self):
        return [self.users % FOLDS == fold for fold in range(FOLDS)]


def tables(game, training, held_out):
    given = choosing.inputs(game, training, choosing.responses(game, training), offers=False)
    given = [input for input in given if not input.name.startswith(OWN)]
    model = Adaptive(context=Context(inputs=given))
    categories = [place for place, input in enumerate(given) if input.categories is not None]
    return [
        Table(
            inputs.table(game, model, part)[0], part.responses, part.owners, categories, len(game.responses)
        )
        for part in (training, held_out)
    ]


def pipeline(training, held_out):
    """The mean of three LightGBM fits. Each stops early, and picks its size, on a third of the users."""
    settings = {
        "learning_rate": 0.05,
        "min_data_in_leaf": 40,
        "lambda_l2": 10,
        "verbose": -1,
        "num_threads": 1,
    }
    settings |= (
        {"objective": "binary"}
        if training.width == 2
        else {"objective": "multiclass", "num_class": training.width}
    )

    def fit(checked, leaves):
        fitted, check = (
            lightgbm.Dataset(
                training.rows[part], training.responses[part], categorical_feature=training.categories
            )
            for part in (~checked, checked)
        )
        stop = lightgbm.early_stopping(40, verbose=False)
        return lightgbm.train({**settings, "num_leaves": leaves}, fitted, 2000, [check], callbacks=[stop])

    best = [
        min((fit(checked, leaves) for leaves in (4, 15)), key=lambda b: min(b.best_score["valid_0"].values()))
        for checked in training.folds()
    ]
    mean = np.mean([booster.predict(held_out.rows) for booster in best], axis=0)
    return np.column_stack([1 - mean, mean]) if training.width == 2 else mean


def _binned(training, table):
    """Each category, and each number as a trimmed slope, a step at each fifth and a flag for unknown."""
    columns = []
    for place, (seen, values) in enumerate(zip(training.rows.T, table.rows.T, strict=True)):
        known = seen[~np.isnan(seen)]
        if place in training.categories:
            columns += [values == category for category in np.unique(known)]
        elif len(known):
            low, *steps, high = np.quantile(known, [0.01, 0.2, 0.4, 0.6, 0.8, 0.99])
            trimmed = known.clip(low, high)
            slope = (values.clip(low, high) - trimmed.mean()) / (trimmed.std() or 1)
            columns += [
                np.nan_to_num(slope),
                np.isnan(values),
                *((values > step) / 2 for step in np.unique(steps)),
            ]
    return np.array(columns, np.float32).T


def scorecard(training, held_out):
    """Logistic regression on binned inputs, with its penalty chosen by cross-validation over users."""
    rows, responses = _binned(training, training), training.responses

    def fit(strength, part):
        return LogisticRegression(C=strength, max_iter=500).fit(rows[part], responses[part])

    def loss(strength):
        return sum(log_loss(responses[f], fit(strength, ~f).predict_proba(rows[f])) for f in training.folds())

    return fit(min((0.003, 0.01, 0.05, 0.25, 1.25), key=loss), slice(None)).predict_proba(
        _binned(training, held_out)
    )


def _lines(rows, responses):
    return [
        f"{response + 1} |a " + " ".join(f"{i}:{row[i]:.3f}" for i in np.flatnonzero(row))
        for row, response in zip(rows, responses, strict=True)
    ]


def vowpal_wabbit(training, held_out):
    """On the scorecard's inputs, with the options and passes that do best on a third of the users."""
    order = np.random.default_rng(0).permutation(len(training.rows))
    lines = np.array(_lines(_binned(training, training), training.responses), object)[order]
    checked, truth = training.folds()[0][order], training.responses[order]
    with tempfile.TemporaryDirectory() as folder:

        def write(name, some):
            Path(folder, name).write_text("\n".join(some) + "\n")
            return str(Path(folder, name))

        def run(options, *files):
            fixed = "--probabilities --loss_function logistic --quiet"
            vowpalwabbit.Workspace(arg_list=[*f"{fixed} {options}".split(), *files]).finish()

        def forecast(options, learnt, asked):
            model, out = str(Path(folder, "model")), Path(folder, "out")
            run(f"--oaa {training.width} --holdout_off -c -b 12 {options}", "-d", learnt, "-f", model)
            run("-t", "-i", model, "-d", asked, "-p", str(out))
            pairs = np.array(out.read_text().replace(":", " ").split(), float)
            chances = pairs[1::2].reshape(-1, training.width).clip(min=1e-6)
            return chances / chances.sum(axis=1, keepdims=True)

        first, second = write("first", lines[~checked]), write("second", lines[checked])
        grid = [
            f"-l {rate} --passes {passes}"
            for rate, passes in itertools.product([0.03, 0.1, 0.3, 1], [1, 4, 16])
        ]
        best = min(grid, key=lambda options: log_loss(truth[checked], forecast(options, first, second)))
        asked = write("asked", _lines(_binned(training, held_out), held_out.responses))
        return forecast(best, write("all", lines), asked)
