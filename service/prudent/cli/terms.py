"""The flags that say what an offer is about, and their values as the client takes them."""

from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal

import typer

from prudent.errors import InvalidError, quoted
lazy from prudent.core import features
lazy from prudent.core.features import Values
lazy from prudent.core.game import Game, Names

Offers = Annotated[
    list[str] | None, typer.Option(help="Choose among these only. Repeat the flag, or use commas.")
]
Stake = Annotated[float | None, typer.Option(help="Scale the payoff table for this offer.")]
Features = Annotated[
    list[str] | None,
    typer.Option("--feature", metavar="NAME=VALUE", help="One of the game's features. Repeatable."),
]
TIME = "A date, or a time such as 2026-03-13T09:00:00Z; UTC unless it has an offset."
Since = Annotated[str | None, typer.Option(help=f"From then on. {TIME}")]
Until = Annotated[str | None, typer.Option(help=f"Up to then, and through the whole of a date. {TIME}")]


def offers_in(game: Game, flags: list[str] | None) -> list[str] | None:
    known = Names("offer", game.offers)  # a name may hold a comma too
    return [
        name for text in flags or () for name in (text.split(",") if known.find(text) is None else [text])
    ] or None


def features_in(game: Game, flags: list[str] | None) -> Values | None:
    sent: dict[str, str] = {}
    for text in flags or ():
        # A name may hold an equals sign too.
        declared = (name for name in game.features or () if text.startswith(name + "="))
        name = max(declared, key=len, default=text.partition("=")[0])
        if name == text:
            raise InvalidError("invalid_flag", f"--feature {quoted(text)}: Should be NAME=VALUE")
        if sent.setdefault(name, value := text[len(name) + 1 :]) != value:
            raise InvalidError("invalid_flag", f"--feature {quoted(name)} is given twice")
    return features.Declared(game.features).check(sent, as_text=True)


def loss_limit_in(flag: str, text: str | None) -> float | Literal["off"] | None:
    if text is None:
        return None
    try:
        return "off" if text.lower() == "off" else float(text)
    except ValueError:
        raise InvalidError("invalid_flag", f"{flag} {quoted(text)}: Should be a number, or off") from None


def moment(flag: str, text: str | None) -> datetime | None:
    """
    >>> moment("--until", "2026-03-13").isoformat()
    '2026-03-13T00:00:00+00:00'
    """
    if text is None:
        return None
    try:
        value = datetime.fromisoformat(text.upper())
    except ValueError:
        example = "2026-03-13 or 2026-03-13T09:00:00Z"
        raise InvalidError("invalid_flag", f"{flag} {quoted(text)}: Should look like {example}") from None
    return value if value.tzinfo else value.replace(tzinfo=UTC)


def end_of(until: str | None) -> datetime | None:
    """The first moment after a period. A date is its last day.

    >>> end_of("2026-03-13").isoformat(), end_of("2026-03-13T09:00").isoformat()
    ('2026-03-14T00:00:00+00:00', '2026-03-13T09:00:00+00:00')
    """
    try:
        until = (date.fromisoformat(until or "") + timedelta(days=1)).isoformat()
    except OverflowError:  # 9999-12-31, which people write for "no end"
        return None
    except ValueError:
        pass
    return moment("--until", until)
