"""`prudent budget list` and `refill`."""

from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, connect
from prudent.cli.output import print_json, print_table
from prudent.figures import amount, refills
lazy from prudent.schemas.replies import BudgetLevel

app = typer.Typer(help="See and refill the budgets that all users share.", no_args_is_help=True)


@app.command("list")
def list_budgets(
    value: Annotated[
        str | None, typer.Option(help="For a budget by a feature, one value. Default: the emptiest.")
    ] = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Show what is left in each budget."""
    with connect(url) as client:
        levels = list(client.budgets(game, value=value))
    if as_json:
        print_json({"items": levels})
    elif levels:
        header = ["Budget", "For", "Refill", "Amount", "Left"]
        print_table(header, [_row(level, value) for level in levels], labels=3)
    else:
        print(f'The game {game} has no budgets. Add "budgets" with `prudent game apply`.')


@app.command()
def refill(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The budget's name.")],
    value: Annotated[
        str | None, typer.Option(help="For a budget by a feature, one value. Default: all.")
    ] = None,
    game: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Fill a budget now, so that its whole amount can be taken again."""
    with connect(url) as client:
        level = client.refill_budget(game, name, value=value)
    if as_json:
        return print_json(level)
    scope = "" if level.by is None else f" for every {level.by}" if value is None else f" for that {level.by}"
    return print(f"Refilled {level.name}{scope}: {amount(level.left)} is left.")


def _row(level: BudgetLevel, value: str | None) -> list[str]:
    scope = "everyone" if level.by is None else f"{level.by} {value}" if value else f"the emptiest {level.by}"
    places = 2 if level.amount >= 1 else 9
    overdrawn = f" ({amount(round(level.overdrawn, places))} overdrawn)" * bool(level.overdrawn)
    refill = refills(level.refill_days).replace("refills", "").strip()
    return [level.name, scope, refill, amount(level.amount), amount(round(level.left, places)) + overdrawn]
