"""Corrections in the form that compiled code walks, and the walk.

A row has each input twice: with an unknown value as minus infinity, and as plus infinity. So a node
sends the unknown left or right by the copy that it reads, and the walk has no branch to mispredict.
"""

import math

import numpy as np

from prudent.core.jit import Floats, step
from prudent.core.models.context import LEAF, MAX_DEPTH, Correction

# A part is a chain of blocks, one for each corrected response, that ends with a SIZE of 0.
# A block: this head, the curves, the roots, each node's threshold and link, then each node's value.
SIZE, RESPONSE, CURVES, NODES, DEEPER = range(5)  # DEEPER: how many trees pass each level
HEAD = DEEPER + MAX_DEPTH
# A curve: this head, the knots, then the effects.
INPUT, UNKNOWN, KNOTS, CURVE_HEAD = range(4)
# A link is the bits of an integer: the place of the left child, then the place in the row.
_SHIFT, _MASK, _ONE = np.uint64(16), np.uint64(0xFFFF), np.uint64(1)


def build(part: dict[str, Correction], responses: list[str]) -> Floats:
    return np.concatenate([*(_block(c, responses.index(b)) for b, c in part.items()), [0.0]])


def _block(correction: Correction, response: int) -> Floats:
    trees = correction.trees
    starts, ends, depths = np.array(list(trees.shapes()), np.int64).reshape(-1, 3).T
    inputs, values = np.array(trees.input, np.int64), np.array(trees.value, np.float64)
    splits = inputs != LEAF
    earlier = splits.cumsum() - splits
    left = (starts - 2 * earlier[starts]).repeat(ends - starts) + 2 * earlier + 1
    # A leaf leads to itself, as no value reaches NaN.
    thresholds = np.where(splits, np.array(trees.threshold, np.float32), np.nan)
    places = np.where(splits, 2 * inputs + ~np.array(trees.unknown_left, np.bool_), 0)
    links = np.where(splits, left, np.arange(len(left))) << 16 | places
    values[starts] = 0.0  # so that the steps along a path add up to its leaf
    curves = [x for c in correction.curves for x in (c.input, c.unknown, len(c.knots), *c.knots, *c.effects)]
    head = [0, response, len(correction.curves), len(inputs)]
    deeper = [(depths > level).sum() for level in range(MAX_DEPTH)]
    roots = starts[np.argsort(-depths, kind="stable")].view(np.float64)
    nodes = np.column_stack([thresholds, links.view(np.float64)]).ravel()
    block: Floats = np.concatenate([head, deeper, curves, roots, nodes, values])
    block[SIZE] = len(block)
    return block


@step
def put(row: Floats, place: int, value: float) -> None:
    """Set an input, which is NaN if unknown. Trees are fitted in single precision."""
    single = float(np.float32(value))
    row[2 * place] = -math.inf if math.isnan(value) else single
    row[2 * place + 1] = math.inf if math.isnan(value) else single


@step
def _on_curve(curve: Floats, row: Floats) -> float:
    x, count = row[2 * int(curve[INPUT])], int(curve[KNOTS])
    knots, effects = curve[CURVE_HEAD:], curve[CURVE_HEAD + count :]
    low, width = 0, count
    while width > 1:
        half = width >> 1
        low, width = low + half * (knots[low + half] <= x), width - half
    effect: float = curve[UNKNOWN] if x == -math.inf else effects[low]
    if low + 1 < count and x > knots[low]:
        effect += (effects[low + 1] - effects[low]) * ((x - knots[low]) / (knots[low + 1] - knots[low]))
    return effect


@step
def _walk(block: Floats, row: Floats, room: Floats, weight: float, effects: Floats) -> float:
    """A block's correction. Unless `weight` is 0, that much of each input's effect is added to `effects`."""
    total, at = 0.0, HEAD
    for _ in range(int(block[CURVES])):
        effect = _on_curve(block[at:], row)
        total += effect
        if weight:
            effects[int(block[at + INPUT])] += weight * effect
        at += CURVE_HEAD + 2 * int(block[at + KNOTS])
    count, roots = int(block[DEEPER]), block[at:].view(np.uint64)
    nodes, values = block[at + count :], block[at + count + 2 * int(block[NODES]) :]
    links, here = nodes.view(np.uint64), room.view(np.uint64)
    for tree in range(count):
        here[tree] = roots[tree]
    # A level of every tree at a time, so that the processor never waits for one step to take the next.
    for level in range(MAX_DEPTH):
        for tree in range(int(block[DEEPER + level])):
            node = here[tree]
            link = links[node + node + _ONE]
            child = (link >> _SHIFT) + np.uint64(row[link & _MASK] >= nodes[node + node])
            here[tree] = child
            if weight:
                effects[(link & _MASK) >> _ONE] += weight * (values[child] - values[node])
    for tree in range(count):
        total += values[here[tree]]
    return total


@step
def correct(part: Floats, row: Floats, room: Floats, shifts: Floats) -> None:
    """Add each response's correction to `shifts`. `room` has a place for each tree."""
    at = 0
    while part[at + SIZE]:
        shifts[int(part[at + RESPONSE])] += _walk(part[at:], row, room, 0.0, room)
        at += int(part[at + SIZE])


@step
def attribute(part: Floats, row: Floats, room: Floats, weights: Floats, effects: Floats) -> None:
    """Add to `effects` each input's part in the weighted sum of the responses' corrections."""
    at = 0
    while part[at + SIZE]:
        _walk(part[at:], row, room, weights[int(part[at + RESPONSE])], effects)
        at += int(part[at + SIZE])
