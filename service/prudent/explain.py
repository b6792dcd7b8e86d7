"""Why a recommendation gives its offer, in words. They hold the game's names, so a page must escape them."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_UP, Decimal

from prudent.core.game import Game
from prudent.core.models import Adaptive, LogLoss
from prudent.core.models.inputs import wording
from prudent.figures import amount, confidence, counted
from prudent.schemas.replies import Decision, Evaluation, Reason, Recommendation

BETTER_THAN_FORECAST = (
    " Under logloss, doing better than forecast lowers the confidence too; if that holds back good users,"
    " try the adaptive model."
)


def explain(
    recommendation: Recommendation,
    game: Game | None = None,
    *,
    last_response: str | None = None,
    decision: Decision | None = None,
) -> str:
    """One sentence, which says more when it has the game, the user's last response, or the decision.

    Only the decision tells an offer that was drawn at random from one that the request forced.
    """
    r, offer = recommendation, recommendation.offer
    if game and r.arm == "trial":
        game = game.trial_arm()
    if offer is None:
        return _no_offer(r, decision)
    if better := _ahead_of(offer, lambda worth: worth.hybrid + worth.learning, r):
        if decision and decision.probability < 1 and (open_ := _open(better, r, decision)):
            return (
                f"The offer, {offer}, was drawn at random to learn what it does, with a chance of "
                f"{_percent(decision.probability)}. The best offer was {open_[0]}."
            )
        return f"The best offer left is {offer}, because {_obstacles(better, r)}."
    if richer := _open(_ahead_of(offer, lambda worth: worth.hybrid, r), r, decision):
        now, other = r.evaluations[offer], r.evaluations[richer[0]]
        return (
            f"The offer is {offer}, although {richer[0]} would earn {_rough(other.hybrid - now.hybrid)} more "
            f"now, because seeing the response is worth {_rough(now.learning - other.learning)} more later."
        )
    if len(r.evaluations) == 1:
        return f"The game's only offer is {offer}."
    return _by_the_model(r, offer, game, last_response, advise=decision is None)


def reason(reason: Reason, hostile: str) -> str:
    """One input of the context, and what it did to the forecast.

    >>> reason(Reason("bureau_score", 540.0, 0.742), "default")
    'bureau_score was 540, which multiplied the odds of default by 2.1'
    >>> reason(Reason("user.last:late", "no", -0.02), "late")
    "whether this user's last response was late: no, which lowered the odds of late by 2%"
    """
    name, value, factor = wording(reason.name), reason.value, math.exp(min(abs(reason.effect), 700))
    if factor >= 2:
        change = (
            f"{'multiplied' if reason.effect > 0 else 'divided'} the odds of {hostile} by {_rough(factor)}"
        )
    else:
        share = abs(math.expm1(reason.effect))
        change = f"{'raised' if reason.effect > 0 else 'lowered'} the odds of {hostile} by {_percent(share)}"
    if isinstance(value, float):
        value = amount(value) if name == reason.name else _rough(value)
    return f"{name}{':' if name.startswith('whether ') else ' was'} {value or 'unknown'}, which {change}"


def _no_offer(r: Recommendation, decision: Decision | None) -> str:
    offers = list(r.evaluations)
    if all(r.withheld_by.get(name) == "override" for name in offers):
        return "There is no offer to make: an override blocks this user."
    if not r.withheld or (decision and _open(offers, r, decision)):
        return "No offer was made: the decision was void before it arrived."
    return f"There is no offer to make: {_obstacles(offers, r)}."


def _by_the_model(
    r: Recommendation, offer: str, game: Game | None, last_response: str | None, *, advise: bool
) -> str:
    model = game.model if game else None
    situated = " in this situation" * bool(r.reasons or (model and model.context))
    if r.observations == 0:
        return f"Nothing is known of this user yet, and {offer} is the best offer for a newcomer{situated}."
    history = counted(r.observations, "observation")
    favoured = _ahead_of(offer, lambda worth: worth.profile, r)
    if not r.confidence_defined:
        sentence = f"After {history} the confidence is undefined, so the user gets the default offer, {offer}"
        return sentence + _besides(favoured, r)
    profile = f"After {history} the user's profile{situated} ({_shares(r.profile)}) favours"
    if isinstance(model, Adaptive) and model.after:
        which = _habit(list(model.after), last_response)
        if not r.confidence:
            return (
                f"The profile rests on the observations that {which}, and the user's {history} include none, "
                f"so they get the default offer{situated}, {offer}."
            )
        profile = (
            f"Of {history}, those that {which} give a profile{situated} ({_shares(r.profile)}) that favours"
        )
    trust = f"a confidence of {confidence(r.confidence)}"
    if favoured:
        low = f"{trust} is too low to act on that"
        if favoured[0] in r.withheld:
            held = _obstacles([name for name in favoured if name in r.withheld], r)
            return f"{profile} {favoured[0]}, but {held}; {low} in any case, so the offer is {offer}."
        hint = BETTER_THAN_FORECAST * (advise and _may_beat_the_forecast(r, game, last_response))
        return f"{profile} {favoured[0]}, but {low}, so the offer is {offer}{_besides(favoured, r)}{hint}"
    if _ahead_of(offer, lambda worth: worth.default, r):
        return f"{profile} {offer}, and {trust} is high enough to act on that."
    losing = [name for name, worth in r.evaluations.items() if worth.profile < 0 and name != offer]
    if losing:
        return f"{profile} {offer}, and expects {_listed(losing)} to lose money."
    return f"{profile} {offer}, which is also the default offer."


def _may_beat_the_forecast(r: Recommendation, game: Game | None, last: str | None) -> bool:
    """A recommendation does not say which way the user strayed from the forecast, so this goes by signs."""
    if game is None or not isinstance(game.model, LogLoss):
        return False
    if last is None:
        return r.profile.get(game.hostile) == min(r.profile.values())
    return last != game.hostile and r.profile.get(last) == max(r.profile.values())


def _habit(tracked: list[str], last: str | None) -> str:
    """Which observations the track in use has learnt from."""
    if last is None:
        return "followed a response like the user's last"
    return f"followed {last}" if last in tracked else f"did not follow {_listed(tracked, 'or')}"


def _besides(favoured: list[str], r: Recommendation) -> str:
    held = [name for name in favoured if name in r.withheld]
    return f"; besides, {_obstacles(held, r)}." if held else "."


def _open(offers: Sequence[str], r: Recommendation, decision: Decision | None) -> list[str]:
    """Those that neither a limit nor, as far as is known, the request ruled out."""
    allowed = decision.offers if decision and decision.offers is not None else offers
    return [name for name in offers if name not in r.withheld and name in allowed]


def _obstacles(offers: Sequence[str], r: Recommendation) -> str:
    """What ruled these out: a clause for each limit, with its figures, and one for the request."""
    by_limit: dict[str, list[str]] = {}
    for name in offers:
        if name in r.withheld_by:
            by_limit.setdefault(r.withheld_by[name], []).append(name)
    clauses = [_limit(limit, names, r) for limit, names in by_limit.items()]
    if excluded := [name for name in offers if name not in r.withheld_by]:
        clauses.append(f"the request did not allow {_listed(excluded)}")
    return "; and ".join(clauses)


def _limit(limit: str, offers: list[str], r: Recommendation) -> str:
    if limit == "override":
        return f"an override for this user rules out {_listed(offers)}"
    at_risk = f" and {_cents(r.exposure)} at risk in open decisions" if r.exposure else ""
    account = f", given a balance of {_cents(r.balance)}{at_risk}"
    if offers[0] not in r.withheld_at:  # a decision from before the figures were kept
        return f"{_listed(offers)} could pass the loss limit{account}"
    # Rounded apart, so that what is left never reads as enough.
    losses, left = [r.withheld_at[name].can_lose for name in offers], r.withheld_at[offers[0]].left
    if len(offers) > 2:
        risk = f"{_listed(offers)} can each lose {_cents(min(losses), ROUND_UP)} or more"
    else:
        risk = f"{offers[0]} can lose {_cents(losses[0], ROUND_UP)}"
        risk += f" and {offers[1]} {_cents(losses[1], ROUND_UP)}" if offers[1:] else ""
    risk += f", and {_cents(left, ROUND_DOWN)} is left"
    if limit == "loss_limit":
        return f"{risk} under the loss limit{account * bool(r.balance or r.exposure)}"
    credit = f", counting the user's own {_cents(r.balance - r.exposure)}" * (r.balance > r.exposure)
    return f"{risk} in the budget {limit}{credit}"


def _ahead_of(offer: str, measure: Callable[[Evaluation], float], r: Recommendation) -> list[str]:
    """The offers that beat this one by more than rounding, the best first."""
    values = {name: measure(worth) for name, worth in r.evaluations.items()}
    sizes = {name: max(abs(worth.profile), abs(worth.default)) for name, worth in r.evaluations.items()}
    ahead = [name for name in values if values[name] - values[offer] > 1e-12 * (sizes[name] + sizes[offer])]
    return sorted(ahead, key=lambda name: -values[name])


def _shares(profile: dict[str, float]) -> str:
    likeliest = sorted(profile.items(), key=lambda item: -item[1])[:3]
    if likeliest[0][1] > 0.99 and likeliest[1][1] > 0:
        return f">99% {likeliest[0][0]}"
    return ", ".join(f"{share:.0%} {response}" for response, share in likeliest if share >= 0.01)


def _listed(names: Sequence[str], joint: str = "and") -> str:
    shown = [*names[:3], f"{len(names) - 3} others"] if len(names) > 4 else names
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} {joint} {shown[-1]}"


def _percent(share: float) -> str:
    return f"{amount(float(f'{100 * share:.2g}'))}%" if share >= 0.001 else "under 0.1%"


def _cents(value: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """Two decimals, or three digits of a smaller amount."""
    exact = Decimal(repr(value))
    return amount(float(exact.quantize(Decimal(10) ** min(-2, exact.adjusted() - 2), rounding)))


def _rough(value: float) -> str:
    """Three digits, or all of a whole number's."""
    return amount(round(value) if abs(value) >= 100 else float(f"{value:.3g}"))
