"""The commands that work straight on a database. Each is safe beside a running service."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated
lazy import asyncio

import typer

from prudent.cli.options import DatabaseUrl, Json
from prudent.cli.output import print_json, print_table, progress
from prudent.errors import InvalidError, PrudentError
from prudent.figures import counted
lazy from prudent import settings
lazy from prudent.api import logs
lazy from prudent.pace import calm_collector
lazy from prudent.scoring.jobs.check import check as check_profiles
lazy from prudent.scoring.jobs.copy import copy as copy_everything
lazy from prudent.scoring.jobs.prune import prune as prune_users
lazy from prudent.scoring.service import Service
lazy from prudent.settings import Settings
lazy from prudent.store import schema
lazy from prudent.store.backends.database import Backend, Database, backend_for
lazy from prudent.store.backends.sqlite import SQLite
lazy from prudent.store.schema import require_current

# Upkeep can afford to wait for a busy service.
PATIENCE_SECONDS = 60.0


def migrate(
    database_url: DatabaseUrl = None,
    citus: Annotated[bool, typer.Option("--citus", help="Also shard the per-user tables by user.")] = False,
    as_json: Json = False,
) -> None:
    """Create or upgrade the schema. `serve` does this too."""
    _, backend = _open(database_url)
    version = schema.migrate(backend, citus=citus)
    if as_json:
        print_json({"schema": version})
    else:
        print(f"{backend} has schema {version}{', sharded by user' if citus else ''}.")


def backup(
    file: Annotated[Path, typer.Argument(help="The copy to write. It must not exist yet.")],
    database_url: DatabaseUrl = None,
    as_json: Json = False,
) -> None:
    """Copy one moment of a live SQLite database."""
    _, backend = _open(database_url)
    if not isinstance(backend, SQLite):
        raise InvalidError("invalid_setting", "This backs up SQLite. For PostgreSQL, use pg_dump")
    backend.back_up(file)
    if as_json:
        print_json({"file": file, "bytes": file.stat().st_size})
    else:
        print(f"Copied {backend} to {file} ({file.stat().st_size:,} bytes).")


def copy(
    source_url: Annotated[str, typer.Option("--from", help="The URL of the database to read.")],
    target_url: Annotated[str, typer.Option("--to", help="The URL of an empty database, or of a new file.")],
    as_json: Json = False,
) -> None:
    """Copy one moment of a whole database, either way between SQLite and PostgreSQL, and verify it."""
    (settings, source), (_, target) = _open(source_url), _open(target_url)
    logs.configure(settings.log_format)
    schema.require_current(source)
    schema.create_or_require_current(target)

    async def run() -> dict[str, int]:
        async with Database(source) as reading, Database(target) as writing:
            return await copy_everything(reading, writing, lambda rows: progress("Copying", rows))

    counts = asyncio.run(run())
    if as_json:
        print_json({"rows": sum(counts.values()), "tables": counts})
    else:
        print_table(["Table", "Rows"], [(name, f"{rows:,}") for name, rows in counts.items()])
        print(
            f"Copied {source} to {target}, and verified every row. Later writes to the source are not in it."
        )


def check(database_url: DatabaseUrl = None, as_json: Json = False) -> None:
    """Fold the log again, and report each profile that differs from it."""
    with progress("Checking profiles") as advance:
        report = _with_service(database_url, lambda service: check_profiles(service, advance))
    if as_json:
        print_json(report)
    else:
        if report.differences:
            rows = [(d.game, d.user_id, ", ".join(d.fields)) for d in report.differences]
            print_table(["Game", "User", "Differs in"], rows, labels=3)
        profiles, log = counted(report.profiles, "profile"), counted(report.observations, "observation")
        print(f"Checked {profiles} against {log}.")
        if report.outdated:
            print(f"{report.outdated:,} await a refold under a new model; only their totals were compared.")
    if report.differences:
        raise PrudentError(
            "profiles_differ", f"Profiles that differ from their logs: {len(report.differences):,}"
        )


def prune(
    inactive_days: Annotated[
        float, typer.Option(min=0, max=1e6, help="Erase users with no observation or decision for this long.")
    ],
    game: Annotated[str | None, typer.Option(help="Only this game. Default: every game.")] = None,
    include_negative: Annotated[
        bool,
        typer.Option(
            "--include-negative", help="Also those with a negative balance, whose loss limit resets."
        ),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count them, and erase nothing.")] = False,
    database_url: DatabaseUrl = None,
    as_json: Json = False,
) -> None:
    """Erase inactive users, then vacuum, which also clears what earlier erasures left on disk."""
    with progress("Pruning") as advance:
        erased = _with_service(
            database_url,
            lambda service: prune_users(
                service, game, inactive_days, advance, debtors=include_negative, dry_run=dry_run
            ),
        )
    if as_json:
        print_json({"erased": sum(erased.values()), "games": erased, "dry_run": dry_run})
    else:
        rows = [(name, f"{count:,}") for name, count in erased.items()]
        print_table(["Game", "Users to erase" if dry_run else "Users erased"], rows)


def _open(database_url: str | None) -> tuple[Settings, Backend]:
    loaded = settings.load(database_url=database_url, database_timeout=PATIENCE_SECONDS)
    return loaded, backend_for(loaded.database_url, loaded.database_timeout)


def _with_service[T](database_url: str | None, work: Callable[[Service], Awaitable[T]]) -> T:
    settings, backend = _open(database_url)
    logs.configure(settings.log_format)
    require_current(backend)
    calm_collector()

    async def run() -> T:
        service = Service(settings)
        try:
            return await work(service)
        finally:
            await service.close()

    return asyncio.run(run())
