"""A context as a game states it: data that corrects the adaptive model's forecast.

Whatever passes these checks is safe for the compiled walk, which checks nothing itself.
"""

from collections.abc import Iterator
from itertools import pairwise
from operator import ge
from typing import Annotated, Self

from pydantic import Field, StrictBool, StringConstraints, model_validator

from prudent.core.features import MAX_NUMBER, MAX_TEXT
from prudent.core.fields import PRINTABLE, Definition, Name, Number, Share, name_key
from prudent.core.models.inputs import Fact, parse
from prudent.errors import quoted
lazy from prudent.core.game import Game

MAX_INPUTS = 160
MAX_CORRECTED = 8  # responses
MAX_DEPTH = 8
# Over a whole context. Together they keep it under 58,000 JSON values, so that a trial's fits beside it.
MAX_NODES, MAX_KNOTS, MAX_CATEGORIES = 11_000, 4_000, 1_000
MAX_CURVES = 640
MAX_EFFECT = 300  # so that no exponential of it overflows
LEAF = -1

Place = Annotated[Number, Field(ge=-MAX_NUMBER, le=MAX_NUMBER)]
Effect = Annotated[Number, Field(ge=-MAX_EFFECT, le=MAX_EFFECT)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=MAX_TEXT, pattern=PRINTABLE)]


class Input(Definition):
    """A feature, the stake, or a fact from the user's log."""

    name: Label
    categories: Annotated[list[Label], Field(max_length=MAX_CATEGORIES, fail_fast=True)] | None = None
    """For a category: its value is the position here, and any other is unknown."""
    importance: Share | None = None
    """Its share of all effects on the history that was fitted. Only for display."""


class Curve(Definition):
    """The effect of one input alone: straight between the knots, and level beyond them."""

    input: Annotated[int, Field(strict=True, ge=0)]
    knots: Annotated[list[Place], Field(min_length=1, max_length=MAX_KNOTS, fail_fast=True)]
    effects: Annotated[list[Effect], Field(max_length=MAX_KNOTS, fail_fast=True)]
    unknown: Effect = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.effects) != len(self.knots) or any(map(ge, self.knots, self.knots[1:], strict=False)):
            raise ValueError("Should have knots that rise, and an effect for each")
        return self


_NODES = Field(max_length=MAX_NODES, fail_fast=True)


class Trees(Definition):
    """Trees one after another, each level by level. Split k of a tree leads to its nodes 2k+1 and 2k+2."""

    input: Annotated[list[Annotated[int, Field(strict=True, ge=LEAF)]], _NODES]
    """The position of the input that a node splits on, or -1 for a leaf."""
    threshold: Annotated[list[Place], _NODES]
    """A value under it, in single precision, goes left."""
    unknown_left: Annotated[list[StrictBool], _NODES]
    value: Annotated[list[Effect], _NODES]
    """A leaf's effect, or the mean effect below a split."""

    def shapes(self) -> Iterator[tuple[int, int, int]]:
        """Where each tree starts and ends, and its depth."""
        end = 0
        while end < len(self.input):
            start, width, depth = end, 1, -1
            while width:
                level = self.input[end : end + width]
                if len(level) < width:
                    raise ValueError("The last tree is cut short")
                end, width, depth = end + width, 2 * (width - level.count(LEAF)), depth + 1
            if not 1 <= depth <= MAX_DEPTH:
                raise ValueError(f"The tree at node {start} should be 1 to {MAX_DEPTH} splits deep")
            yield start, end, depth

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.input) == len(self.threshold) == len(self.unknown_left) == len(self.value):
            raise ValueError("Should have an input, a threshold, an unknown_left and a value for each node")
        return self


class Correction(Definition):
    """What is added to the logarithm of one response's chance."""

    curves: Annotated[list[Curve], Field(max_length=MAX_INPUTS, fail_fast=True)] = Field(default=[])
    trees: Trees = Trees(input=[], threshold=[], unknown_left=[], value=[])

    @property
    def reach(self) -> float:
        """The most that it can add or take away."""
        parts = [[curve.unknown, *curve.effects] for curve in self.curves]
        parts += (self.trees.value[start:end] for start, end, _ in self.trees.shapes())
        return sum(max(map(abs, part)) for part in parts)

    @property
    def inputs(self) -> set[int]:
        return {*(curve.input for curve in self.curves), *self.trees.input} - {LEAF}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reach > MAX_EFFECT:
            raise ValueError(f"Should have effects that add up to at most {MAX_EFFECT}")
        return self


Corrections = Annotated[dict[Name, Correction], Field(max_length=MAX_CORRECTED)]


class OfferEffects(Definition):
    """A further correction for each offer that was tried at random. Any other offer goes without."""

    tried: Annotated[list[Name], Field(min_length=1, max_length=64)]
    """From the riskiest to the safest. The input `offer` is the position here."""
    corrections: Corrections
    horizon: Annotated[Number, Field(ge=0, le=1e6)] = 0.0
    """The number of later offers that gain from what one response shows."""


class Context(Definition):
    """Curves and small trees that correct a forecast for the situation. `prudent tune` writes it."""

    inputs: Annotated[list[Input], Field(min_length=1, max_length=MAX_INPUTS, fail_fast=True)]
    corrections: Corrections = Field(default={})
    """For each response that has one."""
    offers: OfferEffects | None = None
    fitted_until: Annotated[int, Field(strict=True, ge=-(10**12), le=10**12)] | None = None
    """The time of the latest offer that it was fitted to, in seconds since 1970. Only `tune` reads it."""

    @property
    def features(self) -> dict[str, list[str] | None]:
        """Those that it reads, in order, each with its categories if it has any."""
        return {i.name: i.categories for i in self.inputs if parse(i.name)[0] is Fact.FEATURE}

    @property
    def parts(self) -> list[dict[str, Correction]]:
        return [self.corrections, *([self.offers.corrections] if self.offers else [])]

    @model_validator(mode="after")
    def _check(self) -> Self:
        every = [correction for part in self.parts for correction in part.values()]
        curves = [curve for correction in every for curve in correction.curves]
        for what, count, most in (
            ("nodes", sum(len(correction.trees.input) for correction in every), MAX_NODES),
            ("curves", len(curves), MAX_CURVES),
            ("knots", sum(len(curve.knots) for curve in curves), MAX_KNOTS),
            ("categories", sum(len(input.categories or ()) for input in self.inputs), MAX_CATEGORIES),
        ):
            if count > most:
                raise ValueError(f"Has {count} {what}, and the most is {most}")
        if (last := max((i for c in every for i in c.inputs), default=0)) >= len(self.inputs):
            raise ValueError(f"Reads input {last}, but the last is {len(self.inputs) - 1}")
        for names in ([i.name for i in self.inputs], *(i.categories or [] for i in self.inputs)):
            if twins := [a for a, b in pairwise(sorted(names)) if a == b]:
                raise ValueError(f"Lists {quoted(twins[0])} twice")
        for i in {i for correction in self.corrections.values() for i in correction.inputs}:
            if parse(self.inputs[i].name)[0] >= Fact.OFFER:
                raise ValueError(f"Reads {quoted(self.inputs[i].name)} outside its part for offers")
        return self

    def fit_to(self, game: Game) -> None:
        declared = game.features or {}
        for input in self.inputs:
            (fact, response), owner = parse(input.name), f"model.context reads {quoted(input.name)}"
            kind = "number" if input.categories is None else "category"
            if fact is Fact.FEATURE:
                if declared.get(input.name) != kind:
                    raise ValueError(f"{owner}, which features should declare as a {kind}")
            elif kind == "category":
                raise ValueError(f"{owner} from the user's log, so it cannot have categories")
            elif fact.is_of_response:
                _spelt([response], game.responses, "model.context.inputs", "responses")
        for part in self.parts:
            names = _spelt(list(part), game.responses, "model.context", "responses")
            corrections = dict(zip(names, part.values(), strict=True))
            part.clear()
            part.update((b, corrections[b]) for b in game.responses if b in corrections)
        if self.offers:
            if not game.offer_matters:
                raise ValueError("model.context has a part for offers, which needs offer_matters")
            self.offers.tried[:] = _spelt(self.offers.tried, game.offers, "model.context.offers", "offers")


def _spelt(names: list[str], known: list[str], owner: str, what: str) -> list[str]:
    """The names as the game spells them."""
    spellings = {name_key(name): name for name in known}
    found = [spellings.pop(name_key(name), "") for name in names]
    if not all(found):
        raise ValueError(f"{owner} lists {', '.join(names)}, but the {what} are {', '.join(known)}")
    return found
