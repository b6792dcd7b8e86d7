"""What a simulated caller knows of a request, for any features that a game declares."""

from random import Random

from prudent.core.features import Values
from prudent.core.game import Game
from prudent.lab.populations import CHEAT, Users
from prudent.simulator.plan import Plan

NOISE = 0.5  # so that a feature hints at the response, and does not give it away
BANDS = ("low", "middle", "high")


def features_of(plan: Plan, game: Game, users: Users, user: int, round_: int) -> Values | None:
    """A number or a category is a noisy sign of the chance to cheat. An id stays with its user."""
    if not game.features:
        return None
    risk = float(users.policies[user, round_, CHEAT])
    if users.weakness[user]:
        risk = (risk + float(users.tempted_policy[CHEAT])) / 2
    noise = Random((plan.seed * plan.users + user) * plan.rounds + round_).gauss
    values: Values = {}
    for name, kind in game.features.items():
        sign = noise(risk, NOISE)
        if kind == "number":
            values[name] = round(sign, 3)
        else:
            values[name] = plan.user_id(user) if kind == "id" else BANDS[(sign > 0) + (sign > 0.7)]
    return values
