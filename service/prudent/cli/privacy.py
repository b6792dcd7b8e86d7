"""`prudent user export` and `erase`."""

import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import AlwaysJson, Json, Url, User, connect
from prudent.cli.output import print_json
from prudent.errors import ConflictError
from prudent.figures import amount
lazy from prudent.schemas.audit import Holding

# Rewriting a large SQLite file takes a while, and a retry would start it again.
PATIENCE_SECONDS = 3600.0


def export(
    user: User,
    out: Annotated[Path | None, typer.Option(help="A file to write. Default: standard output.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AlwaysJson = True,
) -> None:
    """Write all that is held on a person, in every game that your key covers, as JSON."""

    with connect(url) as client:
        games = [
            {
                **vars(held),
                "profile": client.recommend(held.game, user),
                "observations": list(client.history(held.game, user)),
                "decisions": list(client.decisions(held.game, user)),
            }
            for held in client.holdings(user)
        ]
        events = list(client.events(user_id=user))
    document = {"user_id": user, "exported_at": datetime.now(UTC), "games": games, "events": events}
    if out is None:
        print_json(document)
    else:
        with open(out, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            print_json(document, file)
        print(f"Wrote {out}.", file=sys.stderr)
    if not games and not events:
        print(f"Nothing is held on {user}.", file=sys.stderr)


def erase(
    user: User,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask, even if they owe money or have open decisions.")
    ] = False,
    vacuum: Annotated[
        bool, typer.Option(help="On SQLite, also clear the id from the files. Writes may have to wait.")
    ] = True,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Erase a person for good, from every game that your key covers."""
    with connect(url, timeout=PATIENCE_SECONDS) as client:
        held = list(client.holdings(user))
        if not yes and (warnings := [line for holding in held for line in _at_stake(user, holding)]):
            _confirm(warnings)
        done = client.erase_everywhere(user, vacuum=vacuum)
    # An attempt whose reply was lost may have erased some.
    done.games = sorted({*done.games, *(holding.game for holding in held)})
    if as_json:
        return print_json(done)
    print(f"Erased {user} from {', '.join(done.games)}." if done.games else f"Nothing was held on {user}.")
    return print("No retry or import can bring back their rows from before now.")


def _at_stake(user: str, held: Holding) -> list[str]:
    lines = []
    if held.balance < 0:
        lines.append(f"In {held.game}, {user} owes {amount(-held.balance)}.")
    if held.open_decisions or held.exposure:
        lines.append(f"In {held.game}, {user} has unsettled decisions that can lose {amount(held.exposure)}.")
    if held.override and held.override.offers == []:
        lines.append(f"In {held.game}, {user} is blocked: {held.override.reason}")
    return lines


def _confirm(warnings: list[str]) -> None:
    forgets = "Erasing forgets that, and the id can start again as a newcomer."
    print(*warnings, forgets, sep="\n", file=sys.stderr)
    try:
        typer.confirm("Erase anyway?", abort=True, err=True)
    except typer.Abort:
        raise ConflictError(
            "confirm_required", "Nothing was erased. To erase without asking, add --yes"
        ) from None
