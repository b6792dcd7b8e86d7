"""`prudent game history` and `rollback`."""

from functools import cache
from itertools import islice
from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.changes import differences, print_changes
from prudent.cli.games import Name
from prudent.cli.options import Json, Url, connect
from prudent.cli.output import print_json
from prudent.errors import InvalidError


def history(
    name: Name,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many revisions to show.")] = 20,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Show who changed a game, when and in what, newest first."""
    with connect(url) as client:
        game_at = cache(lambda revision: client.get_game(name, revision=revision))
        revisions = list(islice(client.revisions(name), limit + 1))
        items = []
        for now, before in zip(revisions[:limit], [*revisions[1:], None], strict=False):
            change = (game_at(before.revision), game_at(now.revision)) if before else None
            if as_json:
                items.append({**vars(now), "changes": differences(*change) if change else []})
                continue
            by = f", by {now.actor}" if now.actor else ""
            print(f"Revision {now.revision}, {now.at:%Y-%m-%d %H:%M:%S} UTC{by}")
            if change:
                print_changes(*change)
            else:
                print("  created")
    if as_json:
        print_json({"items": items})
    elif len(revisions) > limit:
        print("There are earlier ones: raise --limit.")


def rollback(
    name: Name,
    revision: Annotated[
        int | None, typer.Argument(metavar="[REVISION]", help="Default: the one before the latest.")
    ] = None,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Restore an earlier revision whole, as a new one."""
    with connect(url) as client:
        before = client.get_game(name)
        if revision is None:
            earlier = list(islice(client.revisions(name, page_size=2), 1, 2))
            if not earlier:
                raise InvalidError("unknown_revision", f"{name} has never been changed")
            revision = earlier[0].revision
        after = client.roll_back(name, revision)
    if as_json:
        return print_json({**after.model_dump(exclude_none=True), "changes": differences(before, after)})
    if after.revision == before.revision:
        return print(f"{name} is already as it was at revision {revision}.")
    print(f"Restored revision {revision} of {name}, as revision {after.revision}.")
    print_changes(before, after)
    if after.trial and after.trial != before.trial:
        print("Its trial starts afresh.")
    return None
