"""`prudent game list`, `show` and `apply`."""

import sys
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic import ValidationError

from prudent import DEFAULT_URL
from prudent.cli.changes import differences, print_changes
from prudent.cli.options import AlwaysJson, Json, Url, connect
from prudent.cli.output import print_json, print_table
from prudent.errors import ConflictError, InvalidError, NotFoundError, from_validation
from prudent.figures import amount
lazy from prudent.cli.outlook import print_outlook, warning
lazy from prudent.client.games import changes_nothing
lazy from prudent.core.game import Game
lazy from prudent.lab.outlook import outlook
lazy from prudent.schemas.replies import StoredGame
lazy from prudent.schemas.requests import GameEdit

app = typer.Typer(help="List, show and change games.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The game's name.")]


@app.command("list")
def list_games(url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """List the games."""
    with connect(url) as client:
        games = list(client.games())
    if as_json:
        return print_json({"items": [game.model_dump(exclude_none=True) for game in games]})
    rows = [
        [g.name, g.model.kind, ", ".join(g.offers), ", ".join(g.responses), _limit(g), str(g.revision)]
        for g in games
    ]
    return print_table(["Game", "Model", "Offers", "Responses", "Loss limit", "Revision"], rows, labels=4)


@app.command()
def show(
    name: Name,
    revision: Annotated[int | None, typer.Option(help="An earlier revision.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AlwaysJson = True,
) -> None:
    """Print a game as JSON, which you can edit and apply."""
    with connect(url) as client:
        print_json(client.get_game(name, revision=revision).model_dump(exclude_none=True))


@app.command()
def apply(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The game as JSON, or - for standard input.")],
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite edits made since the file's revision.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the effect, and store nothing.")] = False,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Create or change a game, and show what differs, what newcomers get and what they can take."""
    edit = read_game(file)
    with connect(url) as client:
        before = None
        with suppress(NotFoundError):
            before = client.get_game(name)
        guard = None if force else _guard(edit, before)
        game: Game
        if dry_run:
            game, news = edit.applied_to(before), f"Checked {name}, and stored nothing."
        else:
            game = client.put_game(name, edit, if_revision=guard)
            verb = "Created" if not before else "Kept" if before.revision == game.revision else "Changed"
            news = f"{verb} {name}: revision {game.revision}."
    ahead = outlook(game)
    if as_json:
        changes = differences(before, game) if before else []
        print_json({**game.model_dump(exclude_none=True), "changes": changes, "outlook": ahead})
    else:
        print(news)
        if before:
            print_changes(before, game)
            if kept := _kept(edit, game):
                print(f"  The file leaves out {', '.join(kept)}, so what is stored stays.")
        print_outlook(game, ahead)
    if ahead.stuck:
        sys.stdout.flush()
        print(warning(ahead), file=sys.stderr if as_json else sys.stdout)


def _limit(game: Game) -> str:
    return "off" if game.loss_limit == "off" else amount(game.limit)


def _kept(edit: Game, game: Game) -> list[str]:
    """The parts of the stored game that a reader of the file would not expect."""
    usual = Game(payoffs=game.payoffs).applied_to(None)
    left_out = [part for part in Game.model_fields if part not in edit.given]
    return [part for part in left_out if getattr(game, part) != getattr(usual, part)]


def read_bytes(file: Path) -> bytes:
    """`-` is standard input."""
    return (sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()).removeprefix(BOM_UTF8)


def read_game(file: Path) -> GameEdit:
    try:
        return GameEdit.model_validate_json(read_bytes(file))
    except ValidationError as error:
        raise InvalidError("invalid_game", f"{file}: {from_validation(error)}") from None


def _guard(edit: GameEdit, stored: StoredGame | None) -> int | None:
    """The revision that the game must still be at. A copy of another game or service names none."""
    if (
        not stored
        or not edit.revision
        or edit.name not in (None, stored.name)
        or edit.revision > stored.revision
    ):
        return None
    if edit.revision < stored.revision and not changes_nothing(edit, stored):
        raise ConflictError(
            "stale_revision",
            f"The file is an edit of revision {edit.revision}, but the game is now at {stored.revision}. "
            f"Start again from `prudent game show {stored.name}`, or overwrite it with --force",
        )
    return stored.revision
