"""A game's model and limits in plain words."""

from typing import assert_never

from prudent.console.formats import brief, counted, exact, share
from prudent.core.game import Booking, Game
from prudent.core.models import Adaptive, Fixed, LogLoss, Model, Wang

Terms = dict[str, str]


def of_model(model: Model, hostile: str) -> Terms:
    """
    >>> of_model(Wang(k=7), "cheat")["Confidence"]
    'It grows with the number of observations, whatever they say, and is one half after 7.'
    """
    match model:
        case Adaptive():
            return _adaptive(model)
        case LogLoss():
            weights = {0.0: "Only the latest counts.", 1.0: "All count alike, however old."}
            confidence = "How well the profile has forecast the user's responses. " + weights.get(
                model.decay, f"Each counts {exact(model.decay)} times as much as the one after it."
            )
        case Wang():
            confidence = (
                "It grows with the number of observations, whatever they say, "
                f"and is one half after {exact(model.k)}."
            )
        case Fixed():
            confidence = f"Always {exact(model.confidence)}, whatever the user does."
        case _:
            assert_never(model)
    if isinstance(model.prior, dict):
        total = sum(model.prior.values())
        guess = ", ".join(f"{share(weight / total)} {response}" for response, weight in model.prior.items())
    elif model.prior == "safe":
        guess = f"that they will almost surely answer {hostile}"
    else:
        guess = "that all responses are equally likely"
    worth = counted(model.prior_strength, "observation")
    return {
        "Profile": f"All of the user's responses, on top of a first guess worth {worth}: {guess}.",
        "Confidence": confidence,
        "Default": "The offer's worst case.",
    }


def _adaptive(model: Adaptive) -> Terms:
    profile = "The user's behaviour since it last changed. "
    if model.hazard:
        profile += f"A change is expected about once in {brief(1 / model.hazard)} observations."
    else:
        profile += "With a hazard of 0, it is assumed never to change."
    if model.after:
        profile += (
            f" Habits count too: what a user does after {' or '.join(model.after)} is learnt separately, "
            "with settings of its own."
        )
    terms = {
        "Profile": profile,
        "Confidence": "How much of the forecast rests on the user's own responses. "
        "It drops when they seem to have changed.",
        "Default": "What the offer earns from the average user.",
    }
    if model.context:
        terms["Context"] = (
            f"Both are corrected for the situation, by {counted(len(model.context.inputs), 'input')}."
        )
    return terms


def of_limits(game: Game) -> Terms:
    if game.loss_limit == "off":
        terms = {"Loss limit": "Off: nothing caps what one user can cost."}
    else:
        terms = {
            "Loss limit": "An offer is withheld if it could take a user's balance below "
            f"{exact(-game.limit)}, with their open decisions counted as lost."
        }
    if isinstance(game.on_lapse, Booking):
        fate = f"is booked as {game.on_lapse.book}"
    else:
        fate = "stops counting as at risk" if game.on_lapse == "release" else "is overdue, and stays at risk"
    terms["No outcome"] = f"After {counted(game.decision_days, 'day')} a decision {fate}."
    if game.explore:
        terms["Exploring"] = (
            f"{exact(100 * game.explore)}% of decisions are drawn evenly from the available offers."
        )
    if game.offer_matters:
        terms["Offers"] = "The offer itself can change how a user responds."
    return terms
