"""Seeded games, models and histories."""

from prudent.core.evidence import Evidence
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.limits import Limits
from prudent.core.scorer import Scorer

KINDS = ["logloss", "wang", "fixed", "adaptive", "habits"]


def banking(model=None, **settings):
    return Scorer(Game(payoffs=BANKING_PAYOFFS, model=model, **settings))


def folded(scorer, history):
    state = scorer.newcomer.copy()
    scorer.fold(state, evidence(history))
    return state


def evidence(history):
    return [Evidence(item) if isinstance(item, str) else item for item in history]


def verdict(scorer, state, balance=0.0, exposure=0.0, terms=None):
    return scorer.recommend(state, Limits(balance, exposure, scorer.limit), terms=terms)


def weights(random, responses):
    return {response: 10 ** random.uniform(-1.5, 1.5) for response in responses}


def track(random, responses):
    def mixture():
        return [
            {"weight": random.uniform(0.1, 3), "counts": weights(random, responses)}
            for _ in range(random.randint(1, 6))
        ]

    return {
        "hazard": random.choice([0, 0.3 * random.random(), 0.02]),
        "newcomers": mixture(),
        "changed": mixture(),
    }


def model(random, kind, responses):
    if kind == "adaptive":
        return {"kind": kind, **track(random, responses)}
    if kind == "habits":
        after = {b: track(random, responses) for b in random.sample(responses, random.randint(1, 2))}
        return {"kind": "adaptive", **track(random, responses), "after": after}
    setting = {
        "logloss": {"decay": random.choice([0, 1, random.random()])},
        "wang": {"k": random.uniform(0.1, 20)},
        "fixed": {"confidence": random.choice([0, 1, random.random()])},
    }[kind]
    prior = random.choice(["uniform", "safe", weights(random, responses)])
    return {"kind": kind, "prior": prior, "prior_strength": random.uniform(0.1, 10), **setting}


def game(random, kind):
    responses = random.sample(["pay", "Late", "default", "leave", "ärger"], random.randint(2, 5))
    offers = random.sample(["big", "Small", "mid", "none"], random.randint(1, 4))
    return {
        "payoffs": {a: {b: random.randint(-300, 300) / 10 for b in responses} for a in offers},
        "model": model(random, kind, responses),
        "loss_limit": random.choice(["off", None, random.randint(0, 600) / 10]),
    }


def history(random, game, longest=60):
    """Two stretches of behaviour, either of which may be empty."""
    responses = list(next(iter(game["payoffs"].values())))
    stretches = [(weights(random, responses).values(), random.randint(0, longest // 2)) for _ in range(2)]
    return [b for policy, length in stretches for b in random.choices(responses, policy, k=length)]
