"""`prudent events`."""

import sys
import time
from typing import Annotated, Any
lazy from collections.abc import Iterator

import typer
lazy from pydantic_core import to_json

from prudent import DEFAULT_URL
from prudent.cli.options import Url, connect
from prudent.cli.output import print_json
from prudent.cli.terms import Since, moment
from prudent.errors import UnavailableError
lazy from prudent.client import Client
lazy from prudent.schemas.audit import Event

POLL_SECONDS = 1.0


def events(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more, until Ctrl-C.")] = False,
    game: Annotated[str | None, typer.Option(help="Only this game's. Default: all.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind, such as limit_passed.")] = None,
    user: Annotated[str | None, typer.Option(help="Only those about this user.")] = None,
    since: Since = None,
    cursor: Annotated[str | None, typer.Option(help="Go on after the event that has this cursor.")] = None,
    url: Url = DEFAULT_URL,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON for programs; with --follow, an event a line.")
    ] = False,
) -> None:
    """Print the audit trail, oldest first."""
    wanted: dict[str, Any] = {"game": game, "kind": kind, "user_id": user, "since": moment("--since", since)}
    with connect(url) as client:
        found = _follow(client, cursor, wanted) if follow else client.events(cursor=cursor, **wanted)
        if as_json and not follow:
            return print_json({"items": list(found)})
        event = None
        for event in found:
            print(to_json(event).decode() if as_json else _line(event), flush=follow)
    return None if event else print("There are no such events.", file=sys.stderr)


def _follow(client: Client, cursor: str | None, wanted: dict[str, Any]) -> Iterator[Event]:
    """It outlasts a restart of the service, but a wrong address is an error at once."""
    reached = down = False
    while True:
        try:
            page = client.event_page(cursor=cursor, **wanted)
        except UnavailableError as error:
            if not reached:
                raise
            if not down:
                print(f"{error}. Trying again.", file=sys.stderr)
            down = True
        else:
            yield from page.items
            cursor, reached, down = page.resume_cursor, True, False
            if page.next_cursor:
                continue
        time.sleep(POLL_SECONDS)


def _line(event: Event) -> str:
    by = f" (by {event.actor})" if event.actor else ""
    return f"{event.at:%Y-%m-%d %H:%M:%S}Z  {event.kind:<16}  {event.game or '-'}  {event.summary}{by}"
