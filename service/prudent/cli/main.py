"""The `prudent` command."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from prudent.cli import (
    backtest,
    budgets,
    decisions,
    events,
    experiment,
    exporting,
    games,
    importing,
    keys,
    overrides,
    privacy,
    reports,
    revisions,
    serve,
    simulate,
    trials,
    tune,
    upkeep,
    users,
)
from prudent.errors import PrudentError

app = typer.Typer(
    help="Which offer to make to a user, and how far to trust what you know of them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _add(panel: str, *commands: Callable[..., None], **named: Callable[..., None] | typer.Typer) -> None:
    for command in commands:
        app.command(rich_help_panel=panel)(command)
    for name, entry in named.items():
        if isinstance(entry, typer.Typer):
            app.add_typer(entry, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(entry)


for game_command in (revisions.history, revisions.rollback):
    games.app.command()(game_command)
for user_command in (privacy.export, privacy.erase):
    overrides.app.command()(user_command)

_add("Service", serve.serve, simulate.simulate, game=games.app, key=keys.app)
_add("Users", users.observe, users.recommend, decisions.decide, decisions.correct, decisions.void)
_add("Users", decisions=decisions.list_decisions, user=overrides.app)
_add("Business", reports.report, events.events, budget=budgets.app, trial=trials.app)
_add("History", **{"import": importing.import_history, "export": exporting.export_history})
_add("Upkeep", upkeep.migrate, upkeep.backup, upkeep.copy, upkeep.check, upkeep.prune)
_add("Lab", experiment=experiment.run_experiment, backtest=backtest.run_backtest, tune=tune.tune)


def main() -> None:
    # Together these save a fifth of a short command's time: httpx would load a command line of its own,
    # and Python would search all that was loaded for garbage just before it exits.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    atexit.register(gc.freeze)
    try:
        app()
    except (PrudentError, OSError) as error:
        sys.exit(f"Error: {error}")
