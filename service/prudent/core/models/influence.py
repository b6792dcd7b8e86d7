"""What each input of a context does over the whole model."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from prudent.core.models.context import LEAF, Context, Curve, Trees
from prudent.core.models.inputs import YES_OR_NO, Fact, parse, readable, wording

POINTS = 24
MOSTLY = 0.8  # of an input's rises and falls, by size, for it to have a direction


class Influence(NamedTuple):
    name: str
    wording: str
    importance: float
    """Its share of all effects."""
    summary: str
    effects: list[tuple[float | str, float]]
    """Values as a reason shows them, each with its typical effect on the hostile response's log odds."""
    unknown: float


class _Split(NamedTuple):
    threshold: float
    below: float
    above: float
    unknown: float


def influences(context: Context, hostile: str) -> list[Influence]:
    """Each input, the most important first. The other inputs are averaged out, so this is a summary.

    >>> curve = {"input": 0, "knots": [500, 800], "effects": [1, -1]}
    >>> context = Context(inputs=[{"name": "score"}], corrections={"default": {"curves": [curve]}})
    >>> influences(context, "default")[0][3:5]
    ('A higher value makes default less likely', [(500.0, 1.0), (800.0, -1.0)])
    """
    curves: dict[int, list[tuple[float, Curve]]] = defaultdict(list)
    splits: dict[int, list[_Split]] = defaultdict(list)
    for part in context.parts:
        for response, correction in part.items():
            # What raises another response's chance lowers the hostile one's.
            sign = 1 if response == hostile else -1 / len(part.keys() - {hostile})
            for curve in correction.curves:
                curves[curve.input].append((sign, curve))
            for place, split in _splits(correction.trees, sign):
                splits[place].append(split)
    found = []
    for place, input in enumerate(context.inputs):
        fact, own = parse(input.name)[0], sorted(splits[place])
        labels = context.offers.tried if context.offers and fact is Fact.OFFER else input.categories
        thresholds = [split.threshold for split in own]
        points = sorted({*thresholds, *(knot for _, curve in curves[place] for knot in curve.knots)})
        if labels is not None or fact in YES_OR_NO:
            points = list(range(2 if labels is None else len(labels)))
        elif len(points) > POINTS:
            points = [points[i * (len(points) - 1) // (POINTS - 1)] for i in range(POINTS)]
        levels = list(accumulate((s.above - s.below for s in own), initial=sum(s.below for s in own)))
        effects = [
            (
                labels[int(x)] if labels else readable(fact, x),
                levels[bisect_right(thresholds, x)]
                + sum(sign * _on(curve, x) for sign, curve in curves[place]),
            )
            for x in points
        ]
        unknown = sum(s.unknown for s in own) + sum(sign * curve.unknown for sign, curve in curves[place])
        if labels:
            ranked = [label for label, _ in sorted(effects, key=lambda point: point[1])]
            summary = f"Makes {hostile} most likely for {ranked[-1]}, and least for {ranked[0]}"
        else:
            first = [levels[0]] if len(points) == 1 and own else []  # a lone threshold has a level below it
            summary = _direction(fact, hostile, first + [effect for _, effect in effects])
        found.append(
            Influence(input.name, wording(input.name), input.importance or 0.0, summary, effects, unknown)
        )
    return sorted(found, key=lambda influence: -influence.importance)


def _direction(fact: Fact, hostile: str, effects: list[float]) -> str:
    moved = sum(abs(high - low) for low, high in pairwise(effects))
    if not moved:
        return "Its value alone makes no difference"
    if abs(net := effects[-1] - effects[0]) < (2 * MOSTLY - 1) * moved:
        return f"Makes {hostile} more likely at some values, and less at others"
    cause = "A yes" if fact in YES_OR_NO else "A higher value"
    return f"{cause} makes {hostile} {'more' if net > 0 else 'less'} likely"


def _on(curve: Curve, x: float) -> float:
    after = bisect_right(curve.knots, x)
    if after in (0, len(curve.knots)):
        return curve.effects[max(0, after - 1)]
    (start, end), (low, high) = curve.knots[after - 1 : after + 1], curve.effects[after - 1 : after + 1]
    return low + (high - low) * (x - start) / (end - start)


def _splits(trees: Trees, sign: float) -> Iterator[tuple[int, _Split]]:
    """Each split's input and effects, times the share of rows that reach it, as its mean value gives away."""
    for start, end, _ in trees.shapes():
        reach = [sign]
        for node in range(start, end):
            if trees.input[node] != LEAF:
                share, first = reach[node - start], start + len(reach)
                left, right = (trees.value[child] - trees.value[node] for child in (first, first + 1))
                leftward = right / (right - left) if left * right < 0 else 0.5
                reach += share * leftward, share * (1 - leftward)
                unknown = left if trees.unknown_left[node] else right
                yield (
                    trees.input[node],
                    _Split(trees.threshold[node], share * left, share * right, share * unknown),
                )
