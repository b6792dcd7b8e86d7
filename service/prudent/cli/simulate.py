"""`prudent simulate`."""

import os
from dataclasses import replace
from secrets import token_hex
from typing import Annotated

import typer

from prudent import DEFAULT_URL
from prudent.cli.lab import Pilot, load
from prudent.cli.options import Json, Url, connect
from prudent.cli.output import print_json, print_table, progress
from prudent.errors import PrudentError
from prudent.files.flags import Reading
lazy from prudent.lab import pilots, tuning
lazy from prudent.simulator import run
lazy from prudent.simulator.plan import OWN_GAME, Plan
lazy from prudent.simulator.run import Report, find_game


def simulate(
    users: Annotated[int, typer.Option(min=1, help="How many users play.")] = 200,
    rounds: Annotated[int, typer.Option(min=1, help="How many offers each user gets.")] = 100,
    population: Annotated[
        str,
        typer.Option(
            help="static, stepping, malicious, long-con, takeover, mostly-honest, strategic, tempted or ring."
        ),
    ] = "mostly-honest",
    concurrency: Annotated[int, typer.Option(min=1, max=10_000, help="The most requests in flight.")] = 64,
    rate: Annotated[
        float | None,
        typer.Option(help="Send this many requests a second, and time each from when it was due."),
    ] = None,
    delay: Annotated[
        int | None, typer.Option(min=0, help="Use decisions, and report each outcome this many offers late.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same users.")] = 0,
    pilot: Pilot = None,
    # Deaf to PRUDENT_GAME, which names a game of real users.
    game: Annotated[str, typer.Option(help="The game to add simulated users to.")] = "simulation",
    url: Url = DEFAULT_URL,
    as_json: Json = False,
) -> None:
    """Load-test a running service with simulated users, and check its answers. --pilot copies the game."""
    plan = Plan(users, rounds, population, concurrency, seed, game, rate, delay)
    first = None
    if pilot:
        plan, first = _pilot(plan, url, pilot)
    report = _run(plan, url)
    if as_json:
        print_json({**vars(report), "pilot": first} if first else report)
    else:
        _print(report)
        if first:
            print(f"The pilot earned {first.payoff:,.1f} a user. The tuned game stays, as {plan.game}.")
    _insist(report)


def _run(plan: Plan, url: str) -> Report:
    playing = f"Playing {plan.users:,} {plan.population} users as {plan.prefix}* in the game {plan.game!r}"
    typer.echo(playing, err=True)
    return run.simulate(plan, url, os.environ.get("PRUDENT_API_KEY", "").strip(), progress)


def _insist(report: Report) -> None:
    if report.errors or report.mismatches:
        raise PrudentError(
            "failed", f"The run had errors: {report.errors:,}, mismatches: {report.mismatches:,}"
        )


def _pilot(plan: Plan, url: str, users: int) -> tuple[Plan, Report]:
    """Pilot and tune a new copy of the game, as a business would. Returns the plan for serving it."""
    name = f"{OWN_GAME}-{token_hex(4)}"
    trying = replace(plan, game=name, users=users, seed=plan.seed + pilots.STREAM, prefix=f"{plan.prefix}p")
    with connect(url) as client:
        copy = find_game(client, plan.game).bare(explore=pilots.EXPLORE, offer_matters=True, trial=None)
        client.put_game(name, copy, if_revision=0)
        report = _run(trying, url)
        for fault in (*report.error_causes, *report.mismatch_examples):
            typer.echo(f"  {fault}", err=True)
        _insist(report)
        loaded = load(None, None, url, name, Reading(), tuning.sample_size)
        with progress("Tuning", 1) as advance:
            found = tuning.tune(loaded.game, loaded.history, advance=advance, out_of=loaded.observations)
        typer.echo(f"Tuned on {found.observations:,} observations: {found.chosen}. {found.reason}", err=True)
        tuned = client.put_game(name, found.game.bare(explore=0.0), if_revision=loaded.revision)
        for budget in tuned.budgets or ():  # what the pilot took is no part of the run that follows
            client.refill_budget(name, budget)
    return replace(plan, game=name), report


def _print(report: Report) -> None:
    rate = report.requests_per_second
    print(f"\n{report.requests:,} requests in {report.seconds:.1f} s: {rate:,.0f} a second\n")
    print_table(
        ["Route", "Requests", "p50 ms", "p95 ms", "p99 ms"],
        (
            [name, f"{route.requests:,}", *(f"{ms:.1f}" for ms in (route.p50_ms, route.p95_ms, route.p99_ms))]
            for name, route in report.routes.items()
        ),
    )
    offers = [*report.offers.items(), *([("no offer", report.no_offer)] if report.no_offer else [])]
    total = sum(count for _, count in offers)
    print("\nOffers     ", ", ".join(f"{offer} {count / total:.1%}" for offer, count in offers))
    print(f"Payoff      {report.payoff:,.1f} a user, and {report.worst_payoff:,.1f} from the worst")
    print(f"Shortfall   {report.shortfall:,.1f} over {report.ids:,} ids")
    print(f"Errors      {report.errors:,}")
    for cause, count in report.error_causes.items():
        print(f"  {count:,} of {cause}")
    print(f"Mismatches  {report.mismatches:,}")
    for example in report.mismatch_examples:
        print(f"  {example}")
