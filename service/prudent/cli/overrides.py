"""`prudent user block`, `limit`, `clear` and `overrides`."""

from contextlib import suppress
from typing import Annotated, Literal

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, User, connect
from prudent.cli.output import minute, print_json, print_table
from prudent.cli.terms import Until, end_of, loss_limit_in, offers_in
from prudent.errors import InvalidError, NotFoundError
from prudent.figures import amount
lazy from prudent.schemas.replies import Override

app = typer.Typer(help="Act on one user.", no_args_is_help=True)

Reason = Annotated[str, typer.Option(help="Why, for the audit trail.")]


@app.command()
def block(
    user: User,
    reason: Reason,
    until: Until = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Give a user no offer at all, whether or not they are known yet."""
    _put(url, game, user, [], None, until, reason, as_json)


@app.command()
def limit(
    user: User,
    loss_limit: Annotated[
        str | None, typer.Argument(metavar="AMOUNT", help="Their own loss limit, or off.")
    ] = None,
    *,
    reason: Reason,
    offers: Annotated[
        list[str] | None, typer.Option(help="The only offers for them. Repeat the flag, or use commas.")
    ] = None,
    until: Until = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Give a user another loss limit, or only some offers. Budgets still apply."""
    if loss_limit is None and not offers:
        raise InvalidError("invalid_flag", "Give an AMOUNT, --offers, or both")
    _put(url, game, user, offers, loss_limit_in("AMOUNT", loss_limit), until, reason, as_json)


@app.command()
def clear(user: User, game: GameName = DEFAULT_GAME, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Put a user back under the game's own limits. Their history and balance stay."""
    with connect(url) as client:
        removed = client.get_override(game, user)
        client.delete_override(game, user)
    if as_json:
        return print_json(removed)
    return print(f"{user} is back under the game's limits. They were {_terms(removed)}.")


@app.command()
def overrides(game: GameName = DEFAULT_GAME, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """List the users who are blocked, or have limits of their own."""
    with connect(url) as client:
        items = list(client.overrides(game))
    if as_json:
        return print_json({"items": items})
    if not items:
        return print(f"No user of {game} has an override.")
    rows = [[o.user_id, _terms(o), o.reason, f"{o.set_at:%Y-%m-%d}", o.actor or ""] for o in items]
    return print_table(["User", "Override", "Reason", "Set", "By"], rows, labels=5)


def _put(
    url: str,
    game: str,
    user: str,
    offers: list[str] | None,
    loss_limit: float | Literal["off"] | None,
    until: str | None,
    reason: str,
    as_json: bool,
) -> None:
    ends, earlier = end_of(until), None
    with connect(url) as client:
        if offers:
            offers = offers_in(client.get_game(game), offers)
        with suppress(NotFoundError):
            earlier = client.get_override(game, user)
        stored = client.put_override(
            game, user, offers=offers, loss_limit=loss_limit, until=ends, reason=reason
        )
    if as_json:
        return print_json(stored)
    replaced = f" Before, they were {_terms(earlier)}." if earlier and earlier != stored else ""
    return print(f"{user} is now {_terms(stored)}.{replaced}")


def _terms(override: Override) -> str:
    parts = []
    if override.offers is not None:
        parts.append(f"offered only {', '.join(override.offers)}" if override.offers else "blocked")
    if (own := override.loss_limit) is not None:
        parts.append("under no loss limit" if own == "off" else f"under a loss limit of {amount(own)}")
    return " and ".join(parts) + (f" until {minute(override.until)} UTC" if override.until else "")
