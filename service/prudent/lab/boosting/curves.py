"""Fitting a smooth curve for each input, and a shrunk effect for each category.

Trees spend many splits on a slope, and a few rows on each. Here it takes one unknown. Each input's
slope, bends and categories are held towards zero as far as the evidence says (MacKay, 1992).
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, ndtri

from prudent.core.jit import Floats
from prudent.core.models import Input
from prudent.core.models.inputs import Fact, parse
from prudent.lab.boosting.problem import Problem
from prudent.lab.inputs import Singles

QUANTILES = np.r_[0.002, 0.01, 0.03, np.linspace(0, 1, 13)[1:-1], 0.97, 0.99, 0.998]
BENDS = 5
SLOPE, BEND, CATEGORY = range(3)
FIRST_VARIANCE = 0.03
STEPS = 5
PIECE = 8192  # rows


class Shape(NamedTuple):
    """The curves that one input can have."""

    place: int
    knots: Floats
    basis: Floats | None
    """A row for each knot and one for unknown, and a column for each unknown. None for categories."""
    kinds: list[int]

    def at(self, effects: Floats, values: Singles) -> Floats:
        return np.where(np.isnan(values), effects[-1], np.interp(values, self.knots, effects[:-1]))


def _shape(place: int, input: Input, values: Singles) -> Shape | None:
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or (len(known) == len(values) and known[0] == known[-1]):
        return None
    if input.categories is not None:
        count = len(input.categories)
        return Shape(place, np.arange(float(count)), None, [CATEGORY] * (count + 1))
    knots = np.unique(known[(QUANTILES * len(known)).astype(np.int64)]).astype(np.float64)
    ranks = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / (2 * len(known))
    mass = np.diff(np.r_[0, (ranks[1:] + ranks[:-1]) / 2, 1])
    # A slope may be in the value, or in its rank, which tames a long tail.
    slopes = [line - mass @ line for line in (knots, ndtri(ranks))[: len(knots) - 1]]
    along = (ranks + np.linspace(0, 1, len(knots))) / 2
    bends = [np.cos(np.pi * k * along) / k for k in range(1, min(BENDS + 1, len(knots)) * (len(knots) > 2))]
    columns = [*(line / np.sqrt(mass @ line**2) for line in slopes), *(bend - mass @ bend for bend in bends)]
    unknown = 1 - len(known) / len(values)
    columns = [np.append(column, 0) for column in columns]
    columns += [np.append(np.full(len(knots), -unknown), 1 - unknown)] * (unknown > 0)
    kinds = [SLOPE] * len(slopes) + [BEND] * len(bends) + [SLOPE] * (unknown > 0)
    return Shape(place, knots, np.column_stack(columns), kinds) if columns else None


class Curves:
    """The unknowns are a constant, then each shape's, with the categories last."""

    def __init__(self, problem: Problem) -> None:
        rows, inputs = problem.rows, problem.inputs
        shapes = filter(None, (_shape(i, input, rows[:, i]) for i, input in enumerate(inputs)))
        self.shapes = sorted(shapes, key=lambda shape: shape.basis is None)
        numbers = sum(len(shape.kinds) for shape in self.shapes if shape.basis is not None)
        self._dense, categories, at = np.ones((len(rows), 1 + numbers), np.float32), [], 1
        for shape in self.shapes:
            values, width = np.ascontiguousarray(rows[:, shape.place]), len(shape.kinds)
            if shape.basis is None:
                places = np.nan_to_num(values, nan=width - 1).astype(np.int64)
                categories.append(sparse.eye_array(width, dtype=np.float32, format="csr")[places])
            else:
                self._dense[:, at : at + width] = _hats(shape.knots, values) @ shape.basis
            at += width
        self._sparse = sparse.hstack(
            [sparse.csr_array((len(rows), 0), dtype=np.float32), *categories], format="csr"
        )
        # An input's unknowns of one kind share a variance, which leans on those of its family.
        given = [parse(input.name)[0] in (Fact.FEATURE, Fact.STAKE, Fact.OFFER) for input in inputs]
        keys = [(2 * kind + given[s.place], s.place) for s in self.shapes for kind in s.kinds]
        groups, self._groups = np.unique([(6, 0), *keys], axis=0, return_inverse=True)
        self._families = groups[:, 0]
        self._variances = np.full(len(groups), FIRST_VARIANCE)

    def fit(self, problem: Problem) -> Floats:
        """Newton's method, which learns the variances as it goes."""
        unknowns, groups, families = np.zeros(len(self._groups)), self._groups, self._families
        for step in range(STEPS):
            self._variances[-1] = 1.0  # of the constant
            target, curvature = self._newton(problem, unknowns)
            for _ in range(4 if step else 0):
                spread = linalg.inv(curvature + np.diag(1 / self._variances[groups]))
                squares = np.bincount(groups, (spread @ target) ** 2)
                settled = np.bincount(groups, 1 - spread.diagonal() / self._variances[groups])
                usual = (np.bincount(families, squares) + 0.003) / (np.bincount(families, settled) + 1)
                self._variances[:-1] = ((squares + usual[families]) / (settled + 1))[:-1]
            unknowns = self._advance(problem, unknowns, target, curvature)
        return unknowns

    def refit(self, problem: Problem, unknowns: Floats) -> Floats:
        """From a fit to much the same rows, with its variances."""
        for _ in range(2):
            unknowns = self._advance(problem, unknowns, *self._newton(problem, unknowns))
        return unknowns

    def shifts(self, unknowns: Floats) -> Floats:
        dense, rest = np.split(unknowns, [self._dense.shape[1]])
        return np.asarray(self._dense @ dense.astype(np.float32) + self._sparse @ rest, np.float64)

    def effects(self, unknowns: Floats) -> list[Floats]:
        """For each shape, the effect at each knot and then of unknown. The constant is left out."""
        parts = np.split(unknowns[1:], np.cumsum([len(shape.kinds) for shape in self.shapes], dtype=np.int64))
        return [own if s.basis is None else s.basis @ own for s, own in zip(self.shapes, parts, strict=False)]

    def _newton(self, problem: Problem, unknowns: Floats) -> tuple[Floats, Floats]:
        chances = expit(problem.log_odds + self.shifts(unknowns))
        errors = problem.weights * (problem.hits - chances)
        roots = np.sqrt(problem.weights * chances * (1 - chances))
        width, curvature = self._dense.shape[1], np.zeros((len(unknowns), len(unknowns)))
        for start in range(0, len(roots), PIECE):
            piece = slice(start, start + PIECE)
            dense = self._dense[piece] * roots[piece, None].astype(np.float32)
            rest = sparse.diags_array(roots[piece].astype(np.float32), format="csr") @ self._sparse[piece]
            curvature[:width, :width] += dense.T @ dense
            if rest.nnz:
                curvature[width:, :width] += rest.T @ dense
                curvature[width:, width:] += (rest.T @ rest).toarray()
        curvature[:width, width:] = curvature[width:, :width].T
        slope = np.r_[errors.astype(np.float32) @ self._dense, errors @ self._sparse]
        return slope + curvature @ unknowns, curvature

    def _advance(self, problem: Problem, unknowns: Floats, target: Floats, curvature: Floats) -> Floats:
        """Newton's step, cut short where it would overshoot."""
        pulls = 1 / self._variances[self._groups]

        def cost(candidate: Floats) -> float:
            return float(problem.losses(self.shifts(candidate)).sum() + pulls @ candidate**2 / 2)

        step, before = np.linalg.solve(curvature + np.diag(pulls), target) - unknowns, cost(unknowns)
        return next((to for k in range(8) if cost(to := unknowns + step / 2**k) <= before), unknowns)


def _hats(knots: Floats, values: Singles) -> sparse.csr_array:
    """Each value as shares of the two knots around it, or as all of the place for unknown."""
    places = np.where(np.isnan(values), len(knots), np.interp(values, knots, np.arange(len(knots))))
    low = places.astype(np.int64)
    columns = np.column_stack([low, np.minimum(low + 1, len(knots))]).ravel()
    shares = np.column_stack([1 - (places - low), places - low]).ravel()
    return sparse.csr_array((shares, columns, 2 * np.arange(len(values) + 1)), (len(values), len(knots) + 1))
