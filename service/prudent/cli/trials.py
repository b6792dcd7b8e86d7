"""`prudent trial start`, `show`, `promote` and `stop`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from prudent import DEFAULT_URL
from prudent.cli.changes import differences, print_changes
from prudent.cli.games import read_bytes
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, connect
from prudent.cli.output import minute, print_json, print_table
from prudent.cli.terms import loss_limit_in
from prudent.errors import ConflictError, InvalidError
from prudent.figures import rounded
lazy from prudent.core.game import Game
lazy from prudent.schemas.business import TrialResult

app = typer.Typer(help="Try another model or loss limit on a share of the users.", no_args_is_help=True)


@app.command()
def start(
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A model as JSON, or a game whose model to try; - for standard input."
        ),
    ] = None,
    loss_limit: Annotated[str | None, typer.Option(metavar="AMOUNT", help="A loss limit, or off.")] = None,
    share: Annotated[float, typer.Option(help="The share of users who get it.")] = 0.2,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Start a trial. The other users are its control."""
    if model is None and loss_limit is None:
        raise InvalidError("invalid_flag", "Say what to try: --model FILE, --loss-limit AMOUNT, or both")
    if not 0 < share < 1:
        raise InvalidError("invalid_flag", "--share: Should be between 0 and 1, such as 0.2")
    trial = {
        "model": model and _read_model(model),
        "loss_limit": loss_limit_in("--loss-limit", loss_limit),
        "share": share,
    }
    with connect(url) as client:
        before = client.get_game(game)
        if before.trial:
            raise ConflictError(
                "trial_running", f"{game} has a trial already. End it with `prudent trial promote` or `stop`"
            )
        after = client.put_game(
            game, {"payoffs": before.payoffs, "trial": trial}, if_revision=before.revision
        )
    if as_json:
        return print_json(after)
    print(f"Started a trial on {100 * share:g}% of the users of {game}: revision {after.revision}.")
    return _print_terms(after)


@app.command()
def show(game: GameName = DEFAULT_GAME, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """Show how the trial stands. Look as often as you like: the margin allows for it."""
    with connect(url) as client:
        result = client.trial(game)
        if as_json:
            return print_json(result)
        print(f"A trial on {100 * result.share:g}% of {game}'s users, since {minute(result.since)} UTC.")
        _print_terms(client.get_game(game))
    print()
    return _print_result(result)


@app.command()
def promote(
    force: Annotated[bool, typer.Option("--force", help="Even if the trial has done worse.")] = False,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """End the trial, and give every user what it tried."""
    _end(url, game, as_json, promoting=True, force=force)


@app.command()
def stop(game: GameName = DEFAULT_GAME, url: Url = DEFAULT_URL, as_json: Json = False) -> None:
    """End the trial, and put its users back under the game's own model and loss limit."""
    _end(url, game, as_json, promoting=False)


def _end(url: str, game: str, as_json: bool, *, promoting: bool, force: bool = False) -> None:
    """The result is printed, as the service keeps none of a trial that has ended."""
    with connect(url) as client:
        before, result = client.get_game(game), client.trial(game)
        if promoting and result.verdict == "worse" and not force:
            raise ConflictError("trial_worse", f"{result.summary} To promote it anyway, add --force")
        kept = before.trial_arm() if promoting else before
        edit = kept.model_dump(include={"payoffs", "model", "loss_limit"}, exclude_none=True)
        edit["trial"] = {}
        after = client.put_game(game, edit, if_revision=before.revision)
    if as_json:
        return print_json({**vars(result), "revision": after.revision})
    _print_result(result)
    print(f"\n{'Promoted' if promoting else 'Stopped'} the trial of {game}: revision {after.revision}.")
    print_changes(before.bare(trial=None), after)
    if promoting:
        print(f"To undo that: prudent game rollback {game} {before.revision}")
    return None


def _read_model(file: Path) -> Any:
    try:
        found = json.loads(read_bytes(file))
    except ValueError as error:
        raise InvalidError("invalid_json", f"{file} is not JSON: {error}") from None
    if isinstance(found, dict) and "kind" not in found:
        # `tune --trial --out` leaves the game's own model in place, and puts its winner in the trial.
        trial = found.get("trial")
        found = (trial.get("model") if isinstance(trial, dict) else None) or found.get("model")
    if not isinstance(found, dict):
        raise InvalidError("invalid_game", f'{file} should hold a model with its "kind", or a game with one')
    return found


def _print_terms(game: Game) -> None:
    print_changes(game, game.trial_arm())
    if not differences(game, game.trial_arm()):
        print("  Both arms have the same model and loss limit.")


def _print_result(result: TrialResult) -> None:
    rows = [
        [name, f"{arm.users:,}", *map(rounded, (arm.payoff, arm.payoff_per_user, arm.exposure))]
        for name, arm in (("control", result.control), ("trial", result.trial))
    ]
    print_table(["Arm", "Users", "Payoff", "Payoff a user", "Open exposure"], rows)
    print(f"\n{result.summary}")
