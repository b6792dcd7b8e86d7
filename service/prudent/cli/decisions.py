"""`prudent decide`, `decisions`, `correct` and `void`."""

from itertools import islice
from typing import Annotated, Literal

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, User, connect
from prudent.cli.output import minute, print_json, print_table
from prudent.cli.terms import Features, Offers, Since, Stake, Until, end_of, features_in, moment, offers_in
from prudent.cli.users import Payoff, Response, print_observation, print_recommendation
from prudent.figures import amount
lazy from prudent.client.parts import PAGE

RowId = Annotated[str, typer.Argument(metavar="ID", help="The id that it was recorded under.")]


def decide(
    user: User,
    id: Annotated[
        str | None, typer.Option(help="Makes a repeat harmless, and names the outcome. Default: a new one.")
    ] = None,
    offers: Offers = None,
    stake: Stake = None,
    features: Features = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Choose an offer and put it on record. It counts against the limits until it is settled or void."""
    with connect(url) as client:
        rules = client.get_game(game)
        allowed, values = offers_in(rules, offers), features_in(rules, features)
        decided = client.decide(game, user, id=id, offers=allowed, stake=stake, features=values)
    if as_json:
        return print_json(decided)
    row = decided.decision
    risk = f" can lose {amount(row.exposure)}, and" * bool(row.exposure)
    terms = f" It{risk} lapses on {row.lapses_at:%Y-%m-%d}."
    print(f"Decision {row.id} is {row.status}.{terms * (row.status == 'open' and row.offer is not None)}\n")
    return print_recommendation(decided.recommendation, rules, decision=row)


def list_decisions(
    user: Annotated[
        str | None, typer.Argument(metavar="USER", help="One user's. Default: everyone's.")
    ] = None,
    status: Annotated[
        Literal["open", "settled", "void", "lapsed"] | None, typer.Option(help="Only those of this status.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="The most to show.")] = 100,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """List decisions, user by user and oldest first. `export --decisions` writes all of them to a file."""
    with connect(url) as client:
        found = client.decisions(
            game,
            user,
            status=status,
            since=moment("--since", since),
            until=end_of(until),
            page_size=min(limit + 1, PAGE),
        )
        items, more = list(islice(found, limit)), next(found, None) is not None
    if as_json:
        return print_json({"items": items, "more": more})
    if not items:
        return print("No decisions match.")
    rows = [
        [
            d.user_id,
            d.id,
            d.status,
            d.offer or "(none)",
            minute(d.decided_at),
            amount(d.stake),
            amount(d.exposure),
        ]
        for d in items
    ]
    print_table(["User", "Id", "Status", "Offer", "Decided (UTC)", "Stake", "Can lose"], rows, labels=5)
    return print(f"\nThese are the first {limit:,}. Raise --limit for more.") if more else None


def correct(
    user: User,
    id: RowId,
    response: Response,
    payoff: Payoff = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Give an observation its right response or payoff. The user becomes what they would have been."""
    with connect(url) as client:
        rules = client.get_game(game)
        corrected = client.correct(game, user, id, response, payoff=payoff)
    if as_json:
        return print_json(corrected)
    if corrected.observation:
        print_observation(corrected.observation)
    return print_recommendation(corrected.recommendation, rules, "Next offer")


def void(
    user: User, id: RowId, game: GameName = DEFAULT_GAME, url: Url = DEFAULT_URL, as_json: Json = False
) -> None:
    """Cancel a decision or an observation, for good."""
    with connect(url) as client:
        rules = client.get_game(game)
        corrected = client.void(game, user, id)
    if as_json:
        return print_json(corrected)
    if corrected.observation:
        print_observation(corrected.observation)
    elif (row := corrected.decision) and row.lapses_at == row.decided_at:
        print(f"{user} had nothing under the id {row.id}. It is now void, in case it is still on its way.\n")
    else:
        print(f"Decision {id} is void.\n")
    return print_recommendation(corrected.recommendation, rules, "Next offer")
