"""A context's maths, slowly and from its definition. A context is plain JSON, and a history is evidence."""

import math
from collections import deque

import numpy as np

from prudent.core.evidence import Evidence
from prudent.core.fields import DAY, NEVER
from tests import oracle


def share(history, response, keep=1.0):
    weights = [keep**age for age in range(len(history))]
    hits = [w for w, seen in zip(weights, reversed(history), strict=True) if seen.response == response]
    return sum(hits) / sum(weights) if history else None


def inputs(game, history, situation, stake, offer, imagined):
    """Every input by name, or None if unknown. `imagined` joins only the record by offer."""
    confidence, profile, default = oracle.adaptive_beliefs(game, [seen.response for seen in history])
    times = [seen.offered_at for seen in history if seen.offered_at != NEVER]

    def days(then):
        return None if NEVER in (then, situation.now) else max(0, situation.now - then) / DAY

    usual = history and math.prod(seen.stake ** (1 / len(history)) for seen in history)
    found = {
        "stake": stake,
        "user.stake_ratio": stake / usual if history else None,
        "user.count": len(history),
        "user.open": situation.open_decisions,
        "user.days_idle": days(max([*times, situation.last_decided_at])),
        "user.days_known": days(min(times, default=NEVER)),
        "user.confidence": confidence,
    }
    tried = game["model"]["context"].get("offers", {}).get("tried", [])
    groups = {}
    if offer in tried:
        found["offer"] = rank = tried.index(offer)
        for prefix, offers in {"": [offer], "riskier_": tried[:rank], "safer_": tried[rank + 1 :]}.items():
            groups[prefix] = [seen for seen in [*history, *imagined] if seen.offer in offers]
            found[f"offer.{prefix}count"] = len(groups[prefix])
    for b in profile:
        chance = confidence * profile[b] + (1 - confidence) * default[b]
        were = [seen.response == b for seen in reversed(history)]
        found[f"user.forecast:{b}"] = math.log(chance / (1 - chance))
        found[f"user.run:{b}"], found[f"user.total:{b}"] = [*were, False].index(False), sum(were)
        for suffix, keep in {"": 1, "_20": 0.95, "_5": 0.8, "_2": 0.5}.items():
            found[f"user.share{suffix}:{b}"] = share(history, b, keep)
        for age, prefix in enumerate(["", "second_", "third_"]):
            found[f"user.{prefix}last:{b}"] = were[age] if age < len(were) else None
        found |= {f"offer.{prefix}share:{b}": share(group, b) for prefix, group in groups.items()}
    return found | (situation.features or {})


def shift(correction, row):
    total = 0.0
    for curve in correction["curves"]:
        x = row[curve["input"]]
        total += curve["unknown"] if x is None else np.interp(x, curve["knots"], curve["effects"])
    nodes = (
        dict(zip(correction["trees"], node, strict=True))
        for node in zip(*correction["trees"].values(), strict=True)
    )
    for node in nodes:
        waiting = deque([node])
        while waiting:
            if (parent := waiting.popleft())["input"] >= 0:
                parent["children"] = next(nodes), next(nodes)
                waiting += parent["children"]
        while node["input"] >= 0:
            x = row[node["input"]]
            left = node["unknown_left"] if x is None else x < float(np.float32(node["threshold"]))
            node = node["children"][not left]
        total += node["value"]
    return total


def forecast(game, history, situation, stake, offer, imagined=()):
    """The adaptive forecast times the exponential of the corrections."""
    context, known = game["model"]["context"], inputs(game, history, situation, stake, offer, imagined)
    row = []
    for input in context["inputs"]:
        x = known.get(input["name"])
        if "categories" in input:
            x = input["categories"].index(x) if x in input["categories"] else None
        row.append(None if x is None else float(np.float32(x)))
    parts = [context["corrections"], *([context["offers"]["corrections"]] if "offer" in known else [])]
    confidence, profile, default = oracle.adaptive_beliefs(game, [seen.response for seen in history])
    return oracle.normalised(
        {
            b: (confidence * profile[b] + (1 - confidence) * default[b])
            * math.exp(sum(shift(part[b], row) for part in parts if b in part))
            for b in profile
        }
    )


def learning(game, history, situation, stake, tried, available):
    """The horizon times the gain from choosing the next offer after the response, and not before it."""
    now, later = forecast(game, history, situation, stake, tried), {}
    for b in now:
        for offer in available:
            ahead = forecast(game, history, situation, stake, offer, [Evidence(b, tried)])
            later[b, offer] = stake * sum(p * game["payoffs"][offer][c] for c, p in ahead.items())
    informed = sum(now[b] * max(later[b, offer] for offer in available) for b in now)
    blind = max(sum(now[b] * later[b, offer] for b in now) for offer in available)
    return game["model"]["context"]["offers"]["horizon"] * (informed - blind)
