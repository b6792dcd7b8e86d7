"""Seeded games, models and histories."""

from prudent.core.evidence import Evidence, Situation
from prudent.core.fields import DAY, NEVER
from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.core.limits import Limits
from prudent.core.models.inputs import WORDS, Fact
from prudent.core.scorer import Scorer

KINDS = ["logloss", "wang", "fixed", "adaptive", "habits"]
CONTEXTS = ["context", "offers"]
FEATURES = {"score": "number", "country": "category", "card": "id"}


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


def correction(random, inputs, trees=6, depth=4):
    nodes = []
    for _ in range(trees):
        width = 1
        for level in range(depth + 1):
            splits = [level == 0 or (level < depth and random.random() < 0.7) for _ in range(width)]
            nodes += [random.choice(inputs) if split else -1 for split in splits]
            width = 2 * sum(splits)

    def effects(count):
        return [random.uniform(-0.4, 0.4) for _ in range(count)]

    knots = [sorted({random.uniform(-2, 9) for _ in range(random.randint(1, 6))}) for _ in range(8)]
    return {
        "curves": [
            {"input": random.choice(inputs), "knots": at, "effects": effects(len(at)), "unknown": 0.3}
            for at in knots
        ],
        "trees": {
            "input": nodes,
            "threshold": [random.choice([1, 2, random.random(), random.uniform(-2, 9)]) for _ in nodes],
            "unknown_left": [random.random() < 0.5 for _ in nodes],
            "value": effects(len(nodes)),
        },
    }


def context(random, responses, offers=()):
    """It reads every input there is. With `offers`, some of them were tried."""
    facts = [fact for fact in WORDS if offers or fact < Fact.OFFER]
    names = list(dict.fromkeys(fact.named(b) for fact in facts for b in responses))
    inputs = [{"name": "score"}, {"name": "country", "categories": ["DE", "de", "FR"]}]
    inputs += [{"name": name} for name in names]

    def corrections(count):
        corrected = random.sample(responses, random.randint(1, len(responses)))
        of_offer = [i for i in range(count) if inputs[i]["name"].startswith("offer.")]
        return {b: correction(random, [0, 1, *range(count), *of_offer * 4]) for b in corrected}

    made = {"inputs": inputs, "corrections": corrections(2 + sum(not n.startswith("offer") for n in names))}
    if offers:
        tried = random.sample(offers, random.randint(max(1, len(offers) - 1), len(offers)))
        made["offers"] = {"tried": tried, "corrections": corrections(len(inputs)), "horizon": 7}
    return made


def situation(random):
    features = {
        "score": random.uniform(-3, 10),
        "country": random.choice(["DE", "de", "FR", "XX"]),
        "card": "7",
    }
    now, decided = (random.choice([NEVER, random.randint(0, 9 * DAY)]) for _ in range(2))
    return Situation(now, random.randint(0, 3), decided, dict(random.sample(list(features.items()), 2)))


def outcomes(random, game, longest=20):
    """A history with offers, stakes and times."""
    offers, timed = [*game["payoffs"], None, "gone"], random.random() < 0.8
    return [
        Evidence(
            b,
            random.choice(offers),
            0,
            random.uniform(0.1, 9),
            random.randint(0, 5 * DAY) if timed else NEVER,
        )
        for b in history(random, game, longest)
    ]


def game(random, kind):
    if kind in CONTEXTS:
        made = game(random, random.choice(["adaptive", "habits"]))
        offers = list(made["payoffs"]) if kind == "offers" else ()
        made["model"]["context"] = context(random, list(next(iter(made["payoffs"].values()))), offers)
        return {**made, "features": FEATURES, "offer_matters": bool(offers)}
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
