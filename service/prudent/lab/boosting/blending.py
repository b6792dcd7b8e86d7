"""One response's correction: a blend of curves, trees on top of them, and trees that do without them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from prudent.core.features import MAX_NUMBER
from prudent.core.jit import Flags, Floats
from prudent.core.models.context import LEAF, MAX_EFFECT
from prudent.lab.boosting.curves import Curves
from prudent.lab.boosting.forests import Forest, Grower, Node
from prudent.lab.boosting.problem import Problem, short


class Member(NamedTuple):
    """A forest, and what it starts from. They err differently, so a blend is better than each."""

    curves: float
    """The share of the curves that it starts with."""
    afresh: float
    """The share of the adaptive forecast that it starts without."""
    rate: float
    settings: dict[str, float]


GENTLE = {"min_child_weight": 6, "subsample": 0.5, "colsample_bynode": 0.2}
MEMBERS = (
    Member(1, 0, 0.05, GENTLE),
    Member(0, 0.5, 0.05, GENTLE),
    Member(0, 1, 0.1, {"min_child_weight": 1, "colsample_bynode": 0.8}),  # for sharp rules
)
MANY = 15_000  # rows, from which trees take longer steps, as their number is limited
USUAL = (0.15, 0.3, 0.45, 0.1)  # the blend's weights before any evidence: the curves', then each forest's
PULL = 40.0  # of the weights towards those
FAINT = 0.002  # a mean effect too small for a curve to be worth its walk
WEIGHED_ROWS = 4000


class Room(NamedTuple):
    """A correction's share of a context's limits."""

    nodes: int
    knots: int
    curves: int


class Blend(NamedTuple):
    correction: dict[str, Any]
    """As a game states it."""
    unseen: Floats
    """Each row's shift, where possible by a fit that never saw its user."""
    sizes: Floats
    """Each input's mean absolute effect."""


def rough(problem: Problem) -> Floats:
    """Each row's shift by the curves alone."""
    curves = Curves(problem)
    return curves.shifts(curves.fit(problem))


def blend(problem: Problem, anchor: int, room: Room) -> Blend:
    """What belongs to no input is put down to `anchor`, so that the inputs' effects add up to the whole."""
    curves, held_out = Curves(problem), problem.held_out()
    unknowns = curves.fit(problem)
    without = [curves.refit(problem._replace(weights=problem.weights * ~part), unknowns) for part in held_out]
    shifts = [curves.shifts(fit) for fit in (*without, unknowns)]
    smooth = np.select(held_out, shifts[:-1], shifts[-1])
    forecast = problem.rows[:, anchor].astype(np.float64)
    ends = np.unique([forecast.min(), forecast.max()])
    grower, pace = Grower(problem, held_out), 1 if len(forecast) < MANY else 2
    forests, members, nodes_left = [], [smooth], room.nodes
    for i, member in enumerate(MEMBERS):
        undone = member.afresh * (forecast.mean() - forecast)
        starts = [member.curves * shift + undone for shift in shifts]
        settings = {**member.settings, "eta": member.rate * pace, "seed": i}
        forests.append(grower.grow(starts, nodes_left // (len(MEMBERS) - i), settings))
        members.append(member.curves * smooth + undone + forests[-1].unseen)
        nodes_left -= forests[-1].nodes
    weights = _weigh(problem, np.column_stack(members), np.any(held_out, axis=0))
    unknowns = unknowns * (weights @ [1, *(member.curves for member in MEMBERS)])
    slope = weights[1:] @ [member.afresh for member in MEMBERS]
    weighed = [
        (float(weight), forest) for weight, forest in zip(weights[1:], forests, strict=True) if weight > 0.02
    ]

    rows = problem.rows[:: 1 + len(problem.rows) // WEIGHED_ROWS]
    effects = np.zeros(rows.shape)
    nodes, constant = join(weighed)
    drawn = []
    for shape, values in zip(curves.shapes, curves.effects(unknowns), strict=True):
        effects[:, shape.place] = shape.at(values, rows[:, shape.place])
        drawn.append((np.abs(effects[:, shape.place]).mean(), shape.place, shape.knots, values))
    line = constant + unknowns[0] + slope * (forecast.mean() - ends)
    kept, knots = [_curve(anchor, ends, np.append(line, 0))], len(ends)
    effects[:, anchor] += np.interp(rows[:, anchor], ends, line)
    for size, place, at, values in sorted(drawn, key=lambda curve: -curve[0]):
        if size > FAINT and knots + len(at) <= room.knots and len(kept) < room.curves:
            kept.append(_curve(place, at, values))
            knots += len(at)
    effects += sum(weight * forest.effects(rows) for weight, forest in weighed)
    trees = {name: [node[i] for node in nodes] for i, name in enumerate(Node._fields)}
    return Blend({"curves": kept, "trees": trees}, weights @ members, np.abs(effects).mean(axis=0))


def _weigh(problem: Problem, members: Floats, judged: Flags) -> Floats:
    members, usual = members[judged], np.array(USUAL)

    def cost(weights: Floats) -> tuple[float, Floats]:
        shifts, apart = members @ weights, weights - usual
        errors = problem.weights[judged] * (expit(problem.log_odds[judged] + shifts) - problem.hits[judged])
        loss = problem.losses(shifts, judged).sum() + PULL * apart @ apart / 2
        return loss, errors @ members + PULL * apart

    return minimize(cost, usual, jac=True, bounds=[(0, 1.5)] * len(usual)).x


def join(weighed: list[tuple[float, Forest]]) -> tuple[list[Node], float]:
    """The nodes of all trees, each about its own mean, and the sum of those means."""
    nodes, constant = [], 0.0
    for weight, forest in weighed:
        for tree in forest.trees():
            constant += weight * tree[0].value
            if tree[0].input != LEAF:
                for i, at, left, value in tree:
                    threshold = min(max(at, -MAX_NUMBER), MAX_NUMBER)
                    nodes.append(Node(i, threshold, left, round(weight * (value - tree[0].value), 6)))
    return nodes, constant


def _curve(place: int, knots: Floats, effects: Floats) -> dict[str, Any]:
    *values, unknown = effects.clip(-MAX_EFFECT, MAX_EFFECT).round(5).tolist()
    return {"input": place, "knots": short(knots), "effects": values, "unknown": unknown}
