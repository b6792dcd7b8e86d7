"""What each input of a context does over the whole model, in words."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from prudent.core.models.context import LEAF, Context, Correction
from prudent.core.models.inputs import Fact, parse, wording

MOSTLY = 0.8  # of an input's steps, by size, for it to have a direction
_YES_OR_NO = (Fact.USER_LAST, Fact.USER_SECOND_LAST, Fact.USER_THIRD_LAST)


class Influence(NamedTuple):
    name: str
    wording: str
    importance: float
    """Its share of all effects."""
    summary: str


def influences(context: Context, hostile: str) -> list[Influence]:
    """Each input, the most important first.

    >>> curve = {"input": 0, "knots": [500, 800], "effects": [1, -1]}
    >>> context = Context(inputs=[{"name": "score"}], corrections={"default": {"curves": [curve]}})
    >>> influences(context, "default")[0].summary
    'A higher value makes default less likely'
    """
    steps: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for part in context.parts:
        for response, correction in part.items():
            # What raises another response's chance lowers the hostile one's.
            sign = 1 if response == hostile else -1 / max(1, len(part) - 1)
            for place, at, step in _steps(correction):
                steps[place].append((at, sign * step))
    sizes = [sum(abs(step) for _, step in steps[place]) for place in range(len(context.inputs))]
    found = []
    for place, input in enumerate(context.inputs):
        fact, own = parse(input.name)[0], steps[place]
        labels = context.offers.tried if context.offers and fact is Fact.OFFER else input.categories
        if not sizes[place]:
            summary = "Only whether it is known matters, if anything"
        elif labels:
            levels = {label: sum(step for at, step in own if at <= i) for i, label in enumerate(labels)}
            ranked = sorted(levels, key=levels.__getitem__)
            summary = f"Makes {hostile} most likely for {ranked[-1]}, and least for {ranked[0]}"
        elif abs(net := sum(step for _, step in own)) < (2 * MOSTLY - 1) * sizes[place]:
            summary = f"Makes {hostile} more or less likely, depending on its value and the other inputs"
        else:
            cause = "A yes" if fact in _YES_OR_NO else "A higher value"
            summary = f"{cause} makes {hostile} {'more' if net > 0 else 'less'} likely"
        importance = sizes[place] / (sum(sizes) or 1) if input.importance is None else input.importance
        found.append(Influence(input.name, wording(input.name), importance, summary))
    return sorted(found, key=lambda influence: -influence.importance)


def _steps(correction: Correction) -> Iterator[tuple[int, float, float]]:
    """An input, a value, and how far the effect rises on reaching it, for a typical path."""
    for curve in correction.curves:
        for at, (low, high) in zip(curve.knots[1:], pairwise(curve.effects), strict=True):
            yield curve.input, at, high - low
    trees = correction.trees
    for start, end, _ in trees.shapes():
        reach = [1.0]
        for node in range(start, end):
            if trees.input[node] != LEAF:
                share, left = reach[node - start], start + len(reach)
                reach += [share / 2] * 2
                yield (
                    trees.input[node],
                    trees.threshold[node],
                    share * (trees.value[left + 1] - trees.value[left]),
                )
