"""`prudent observe` and `prudent recommend`."""

from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, User, connect
from prudent.cli.output import print_json, print_table
from prudent.cli.terms import TIME, Features, Offers, Stake, features_in, moment, offers_in
from prudent.errors import InvalidError
from prudent.figures import amount
lazy from prudent.core.game import Game
lazy from prudent.explain import explain, reason
lazy from prudent.schemas.replies import Decision, Observation, Recommendation

Response = Annotated[str, typer.Argument(metavar="RESPONSE", help="One of the game's responses.")]
Payoff = Annotated[float | None, typer.Option(help="What it really earned. Default: the table's value.")]


def observe(
    user: User,
    response: Response,
    offer: Annotated[str | None, typer.Option(help="The offer that was made.")] = None,
    payoff: Payoff = None,
    id: Annotated[
        str | None, typer.Option(help="Makes a repeat harmless, or names the decision to settle.")
    ] = None,
    stake: Annotated[
        float | None, typer.Option(help="Scales the table that prices it. Default: its decision's, or 1.")
    ] = None,
    features: Features = None,
    observed_at: Annotated[str | None, typer.Option(help=f"When the outcome became known. {TIME}")] = None,
    offered_at: Annotated[str | None, typer.Option(help="When the offer was made, likewise.")] = None,
    probability: Annotated[float | None, typer.Option(help="The chance that this offer had.")] = None,
    override: Annotated[
        bool, typer.Option("--override", help="Settle the decision although another --offer was made.")
    ] = False,
    learn_only: Annotated[
        bool, typer.Option("--learn-only", help="Teach the model, with no offer or payoff.")
    ] = False,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Record how a user responded to an offer."""
    if offer is None and id is None and not learn_only:
        raise InvalidError(
            "missing_offer", "Name the --offer that was made, the --id of its decision, or --learn-only"
        )
    with connect(url) as client:
        rules = client.get_game(game)
        recorded = client.observe(
            game,
            user,
            response,
            offer=offer,
            payoff=payoff,
            id=id,
            observed_at=moment("--observed-at", observed_at),
            learn_only=learn_only or None,
            stake=stake,
            offered_at=moment("--offered-at", offered_at),
            probability=probability,
            features=features_in(rules, features),
            override=override,
        )
    if as_json:
        return print_json(recorded)
    print_observation(recorded.observation)
    return print_recommendation(recorded.recommendation, rules, "Next offer")


def recommend(
    user: User,
    offers: Offers = None,
    stake: Stake = None,
    features: Features = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Show which offer to make to a user, and why."""
    with connect(url) as client:
        rules = client.get_game(game)
        allowed, values = offers_in(rules, offers), features_in(rules, features)
        given = client.recommend(game, user, offers=allowed, stake=stake, features=values, explain=True)
    if as_json:
        return print_json(given)
    return print_recommendation(given, rules)


def print_observation(row: Observation) -> None:
    offer = f" on {row.offer}," if row.offer else ""
    booked = "no payoff" if row.payoff is None else f"a payoff of {amount(row.payoff)}"
    print(f"Observation {row.id}{' (void)' * row.void}: {row.response}{offer} with {booked}.\n")


def print_recommendation(
    r: Recommendation, game: Game, title: str = "Offer", decision: Decision | None = None
) -> None:
    print(f"{title} for {r.user_id}: {r.offer or '(none)'}\n{explain(r, game, decision=decision)}\n")
    if r.reasons:
        chance = r.forecast.get(game.hostile, 0)
        print(f"The chance of {game.hostile} is {100 * chance:.3g}%. What moved it most:")
        print(*(f"- {reason(one, game.hostile)}" for one in r.reasons), "", sep="\n")
    confidence = f"{r.confidence:.3f}" if r.confidence_defined else "undefined"
    print(
        f"Confidence {confidence}, observations {r.observations:,}, balance {amount(r.balance)}, "
        f"exposure {amount(r.exposure)}{f', {r.arm} arm' if r.arm else ''}\n"
    )
    columns = 4 if any(worth.learning for worth in r.evaluations.values()) else 3
    rows = [
        [
            name + " (withheld)" * (name in r.withheld),
            *(f"{value:z,.3f}" for value in (e.profile, e.default, e.hybrid, e.learning)[:columns]),
        ]
        for name, e in r.evaluations.items()
    ]
    print_table(["Offer", *["By profile", "By default", "Hybrid", "Learning"][:columns]], rows)
