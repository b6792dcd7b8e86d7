"""`prudent backtest`."""

from pathlib import Path
from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.file_flags import reads_history
from prudent.cli.lab import Delay, GameFile, HistoryFile, load
from prudent.cli.lab_output import decimals, figure, gain, print_assumptions, print_thin, shares
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url
from prudent.cli.output import print_json, print_table, progress
from prudent.figures import amount
from prudent.files.flags import Reading
lazy from prudent.core.game import Game
lazy from prudent.lab import assumptions, backtest
lazy from prudent.lab.backtest import Backtest, Result
lazy from prudent.lab.limit_costs import BudgetCost
lazy from prudent.lab.plots import write_backtest


@reads_history
def run_backtest(
    file: HistoryFile = None,
    game_file: GameFile = None,
    delay: Delay = 0,
    out: Annotated[Path | None, typer.Option(help="A folder for the plots.")] = None,
    name: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Replay history, and show what the game and each standard agent would have earned."""
    game, _, history, _, report = load(file, game_file, url, name, reading)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with progress("Replaying", 1) as advance:
        found = backtest.run(game, history, delay, advance)
    if out:
        write_backtest(found.results, out)

    limit = "off" if game.loss_limit == "off" else game.limit
    assumed = list(assumptions.of_backtest(game, history, delay))
    if as_json:
        size = {"users": history.users, "observations": history.observations, "read": report}
        print_json({**size, "loss_limit": limit, "delay": delay, "assumptions": assumed, **vars(found)})
        return
    places = decimals(found.results)
    print(f"{history.observations:,} observations of {history.users:,} users. Loss limit: {_limit(limit)}.")
    print("Payoff is per observation. Gain is over the game as configured, with a 95% interval.\n")
    rows = [_row(result, found, places) for result in found.results]
    print_table(["Agent", "Payoff", "Gain", "Log loss", "Worst user's loss", "Offers"], rows)
    print_thin(found.results)
    if found.loss_limits:
        print("\nThe game at other loss limits:\n")
        rows = [
            [
                _limit(at.loss_limit) + " (now)" * (at.loss_limit == limit),
                figure(at.payoff_per_observation, places),
                _total(at.worst_loss, places),
            ]
            for at in found.loss_limits
        ]
        print_table(["Loss limit", "Payoff", "Worst user's loss"], rows)
    if found.budgets:
        _print_budgets(game, found.budgets, places)
    print_assumptions(assumed)
    if out:
        print(f"\nThe plots are in {out}")


def _limit(limit: float | str) -> str:
    return limit if isinstance(limit, str) else amount(limit)


def _total(value: float, places: int, sign: str = "") -> str:
    return figure(value, max(0, places - 2), sign)


def _row(result: Result, found: Backtest, places: int) -> list[str]:
    interval = f" ± {figure(result.payoff_margin, places)}" if found.doubly_robust else ""
    return [
        result.agent,
        figure(result.payoff_per_observation, places) + interval,
        gain(result, places),
        figure(result.log_loss, 3),
        _total(result.worst_loss, places),
        shares({**result.offers, "(no offer)": 1 - sum(result.offers.values())}) if result.offers else "n/a",
    ]


def _print_budgets(game: Game, cost: BudgetCost, places: int) -> None:
    print(f"\nWhat the budgets change. Honest users are those who never responded {game.hostile}.\n")
    rows = [
        [who, f"{e.users_affected:,} of {e.users:,}", f"{e.offers_changed:,}", _total(e.payoff, places, "+")]
        for who, e in (("Honest", cost.honest), ("Others", cost.others))
    ]
    print_table(["Users", "Affected", "Offers changed", "Total payoff"], rows)
    print()
    for name, budget in (game.budgets or {}).items():
        used, each = _total(cost.most_used[name], places), f" for one {budget.by}" if budget.by else ""
        print(f"{name}: at most {used} of {amount(budget.amount)} was in use{each}.")
