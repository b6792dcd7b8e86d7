"""The flags that several commands share, and the client that `--url` stands for."""

from typing import Annotated, Any

import typer

lazy from prudent.client import Client

DEFAULT_GAME = "banking"

Url = Annotated[
    str, typer.Option("--url", envvar="PRUDENT_URL", help="The service. A key is read from PRUDENT_API_KEY.")
]
GameName = Annotated[str, typer.Option("--game", envvar="PRUDENT_GAME", help="The game's name.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON for programs.")]
AlwaysJson = Annotated[bool, typer.Option("--json", hidden=True)]
User = Annotated[str, typer.Argument(metavar="USER", help="The user's id.")]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        "--database-url",
        envvar="PRUDENT_DATABASE_URL",
        help="sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME. Default: sqlite:///prudent.db.",
    ),
]


def connect(url: str, **options: Any) -> Client:
    return Client(url, **options)
