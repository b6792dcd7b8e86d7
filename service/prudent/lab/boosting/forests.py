"""Boosting trees with XGBoost, which nothing else imports, and writing them out as data."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xgboost

from prudent.core.jit import Flags, Floats
from prudent.core.models.context import LEAF
from prudent.lab.boosting.problem import Problem, short
from prudent.lab.inputs import Singles

STRIDE, PATIENCE = 10, 30  # rounds
SETTINGS = {
    "objective": "binary:logistic",
    "base_score": 0.5,
    "nthread": 1,  # tune has threads of its own
    "max_depth": 4,
    "reg_lambda": 10,
}


class Node(NamedTuple):
    input: int
    threshold: float
    unknown_left: bool
    value: float


class Forest(NamedTuple):
    booster: xgboost.Booster | None
    nodes: int
    unseen: Floats
    """Each row's shift by trees that never saw it, if it was held out, and else by the booster."""

    def effects(self, rows: Singles) -> Floats:
        """Each input's part in each row's shift, as the service attributes it."""
        if self.booster is None:
            return np.zeros(rows.shape)
        matrix = xgboost.DMatrix(rows, nthread=1)
        return self.booster.predict(matrix, pred_contribs=True, approx_contribs=True)[:, :-1]

    def trees(self) -> Iterator[list[Node]]:
        """Each level by level. A split's value is the mean of the leaves below it."""
        if self.booster is not None:
            yield from map(_nodes, _dump(self.booster))


class Grower:
    """Grows forests for one problem. It bins the rows once."""

    def __init__(self, problem: Problem, held_out: Sequence[Flags]) -> None:
        self._problem, self._held_out = problem, held_out
        self._fitted = [~part for part in held_out] + [np.ones_like(problem.hits)] * (problem.spare >= 2)
        self._training = [
            xgboost.QuantileDMatrix(
                problem.rows[part], problem.hits[part], weight=problem.weights[part], nthread=1
            )
            for part in self._fitted
        ]
        self._checks = [xgboost.DMatrix(problem.rows[part], nthread=1) for part in held_out]

    def grow(self, starts: Sequence[Floats], nodes: int, settings: Mapping[str, Any]) -> Forest:
        """`starts` has the shifts to start from without each held-out part, and then with every row."""
        problem, parts = self._problem, list(zip(self._held_out, starts, self._checks, strict=False))
        settings = {**SETTINGS, **settings}
        for matrix, part, start in zip(self._training, self._fitted, starts, strict=False):
            matrix.set_base_margin((problem.log_odds + start)[part])
        for check in self._checks:
            check.set_base_margin(np.zeros(check.num_row()))
        boosters = [
            xgboost.Booster(settings, pair) for pair in zip(self._training, self._checks, strict=False)
        ]
        found, rounds, best, size = np.zeros(len(problem.hits)), 0, 0, 0
        least = sum(float(problem.losses(start[part], part).sum()) for part, start, _ in parts)
        while rounds < best + PATIENCE and size < nodes:
            shifts, loss = np.zeros_like(found), 0.0
            for booster, matrix, (part, start, check) in zip(boosters, self._training, parts, strict=False):
                for i in range(rounds, rounds + STRIDE):
                    booster.update(matrix, i)
                shifts[part] = booster.predict(check, output_margin=True)
                loss += problem.losses((start + shifts)[part], part).sum()
            size += _sizes(boosters[0][rounds:]).sum()
            rounds += STRIDE
            if loss < least:
                found, best, least = shifts, rounds, loss
        if not best:
            return Forest(None, 0, found)
        if len(self._training) > len(boosters):  # more rows bear a few more rounds
            booster = xgboost.train(settings, self._training[-1], round(1.15 * best))
        else:
            booster = boosters[0][:best]
        if len(boosters) == 1:
            fitted = self._fitted[0]
            found[fitted] = boosters[0][:best].inplace_predict(problem.rows[fitted], predict_type="margin")
        sizes = _sizes(booster)
        fitting = int((sizes.cumsum() <= nodes).sum())
        return Forest(booster[:fitting] if fitting else None, int(sizes[:fitting].sum()), found)


def _dump(booster: xgboost.Booster) -> list[dict[str, Any]]:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees: list[dict[str, Any]] = model["trees"]
    return trees


def _sizes(booster: xgboost.Booster) -> Any:
    return np.array([len(tree["parents"]) for tree in _dump(booster)])


def _nodes(tree: dict[str, Any]) -> list[Node]:
    lefts, rights, mass = tree["left_children"], tree["right_children"], tree["sum_hessian"]
    thresholds = short(np.array(tree["split_conditions"]))
    order, values = [0], list(thresholds)  # a leaf keeps its value where a split has its threshold
    for node in order:
        order += [lefts[node], rights[node]] * (lefts[node] != LEAF)
    for node in reversed(order):
        if (left := lefts[node]) != LEAF:
            right = rights[node]
            total = mass[left] * values[left] + mass[right] * values[right]
            values[node] = total / (mass[left] + mass[right])
    return [
        Node(LEAF, 0, False, values[node])
        if lefts[node] == LEAF
        else Node(
            tree["split_indices"][node], thresholds[node], bool(tree["default_left"][node]), values[node]
        )
        for node in order
    ]
