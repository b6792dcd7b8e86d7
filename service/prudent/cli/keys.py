"""`prudent key create`, `list` and `revoke`."""

from typing import Annotated, Literal

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import Json, Url, connect
from prudent.cli.output import minute, print_json, print_table
from prudent.errors import PrudentError
lazy from prudent.client import Client

app = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The key's name, which its writes record.")]


@app.command()
def create(
    name: Name,
    role: Annotated[
        Literal["app", "read", "admin"],
        typer.Option(help="app scores and records; read sees everything; admin also changes and erases."),
    ],
    games: Annotated[
        list[str] | None, typer.Option("--game", help="A game that it covers; repeat for more. Default: all.")
    ] = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Make a key, and print it this once."""
    with connect(url) as client:
        missing = set(games or ()) - {game.name for game in client.games()}
        created = client.create_key(name, role, games=games or None)
        if as_json:
            print_json(created)
        else:
            typer.echo(created.key)
        notes = [f"Made the {role} key {name} for {_scope(created.games)}. It cannot be shown again."]
        if missing:
            notes.append(f"There is no game {' or '.join(sorted(missing))} yet.")
        if _is_locked_out(client):
            notes.append("From now on every request needs a key; commands read it from PRUDENT_API_KEY.")
            if role != "admin" or games:
                notes.append("To manage keys, restart the service with PRUDENT_ADMIN_KEYS set.")
    typer.echo("\n".join(notes), err=True)


@app.command("list")
def list_keys(url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """List the stored keys. Those in the service's PRUDENT_*_KEYS are not among them."""
    with connect(url) as client:
        keys = list(client.list_keys())
    if as_json:
        return print_json({"items": keys})
    rows = [
        [key.name, key.role, _scope(key.games), minute(key.created_at), minute(key.revoked_at)]
        for key in keys
    ]
    return print_table(["Key", "Role", "Games", "Created (UTC)", "Revoked"], rows, labels=5)


@app.command()
def revoke(name: Name, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Revoke a key, on every worker at once."""
    with connect(url) as client:
        client.revoke_key(name)
    if as_json:
        print_json({"name": name, "revoked": True})
    else:
        typer.echo(f"Revoked {name}.")


def _scope(games: list[str] | None) -> str:
    return "all games" if games is None else ", ".join(games)


def _is_locked_out(client: Client) -> bool:
    try:
        next(client.games(), None)
    except PrudentError as error:
        return error.status == 401
    return False
