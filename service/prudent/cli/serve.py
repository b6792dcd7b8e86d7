"""`prudent serve`."""

import os
import signal
import sys
from contextlib import aclosing
from typing import Annotated
lazy import asyncio

import typer

from prudent.cli.options import DatabaseUrl
from prudent.cli.output import progress
from prudent.errors import InvalidError
lazy from prudent import settings
lazy from prudent.api import server
lazy from prudent.console import demo
lazy from prudent.settings import Settings


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8000.")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes; about one per core. Default: 1.")] = None,
    database_url: DatabaseUrl = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Use a temporary database of simulated users, removed on exit.")
    ] = False,
) -> None:
    """Run the service. Each flag but --demo is also a PRUDENT_* variable."""
    if demo and database_url not in (None, os.environ.get("PRUDENT_DATABASE_URL")):
        raise InvalidError("invalid_setting", "--demo makes a database of its own. Leave out --database-url")
    configuration = settings.load(host=host, port=port, workers=workers, database_url=database_url)
    (_run_demo if demo else server.run)(configuration)


def _run_demo(settings: Settings) -> None:
    settings.refuse_open_port()
    # Left alone, these signals would end the process before the database is removed.
    stopped: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopped.append(number))
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))

    async def fill(url: str) -> None:
        with progress("Simulating users", demo.ROUNDS) as advance:
            async with aclosing(demo.play(url)) as rounds:
                async for _ in rounds:
                    if stopped:
                        return
                    advance(1)

    with demo.temporary_database() as url:
        asyncio.run(fill(url))
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if not stopped:
            typer.echo("The demo's users are simulated, and are deleted when it stops.", err=True)
            server.run(settings.model_copy(update={"database_url": url}))
