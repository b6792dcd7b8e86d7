"""`prudent experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from prudent.cli.lab import Delay, Pilot
from prudent.cli.lab_output import figure
from prudent.cli.options import Json
from prudent.cli.output import print_json, print_table, progress
lazy from prudent.lab import experiment, pilots, populations
lazy from prudent.lab.agents import SIMULATED, Agent
lazy from prudent.lab.plots import write_experiment


def run_experiment(
    users: Annotated[
        int, typer.Option(min=1, help="Users of each population. The paper has 1000000.")
    ] = 10_000,
    rounds: Annotated[int, typer.Option(min=1, max=10_000, help="Offers to each user.")] = 100,
    population: Annotated[
        list[str] | None, typer.Option(help="May be repeated. Left out: all of them.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same figures.")] = 0,
    loss_limit: Annotated[float | None, typer.Option(help="Left out: off, as in the paper.")] = None,
    delay: Delay = 0,
    pilot: Pilot = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the per-round data and the plots.")] = None,
    as_json: Json = False,
) -> None:
    """Play the paper's agents, and the adaptive model, against simulated users. --pilot adds `tuned`."""
    names = [populations.check(name) for name in dict.fromkeys(population or populations.POPULATIONS)]
    game = experiment.banking(loss_limit)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    results = []
    with progress("Playing", users * len(names)) as advance:
        for name in names:
            agents, table = dict(SIMULATED), game
            if pilot:
                table = pilots.tuned(game, name, pilot, rounds, seed, delay=delay)
                agents["tuned"] = Agent(table.model)
            results += experiment.run(
                name, users, rounds, seed, game=table, agents=agents, delay=delay, advance=advance
            )
    if out:
        write_experiment(results, out)

    if as_json:
        settings = {
            "users": users,
            "rounds": rounds,
            "seed": seed,
            "loss_limit": game.loss_limit,
            "delay": delay,
            **({"pilot": pilot} if pilot else {}),
        }
        rows = [{key: value for key, value in vars(r).items() if key != "rounds"} for r in results]
        print_json({**settings, "results": rows})
        return
    print(f"A user's mean total over {rounds:,} rounds, with its 95% interval over {users:,} users.")
    print(f"Loss limit: {game.loss_limit}. Delay: {delay}.\n")
    print_table(
        ["Population", "Agent", "Payoff", "±", "Worst user's loss"],
        [
            [r.population, r.agent, figure(r.payoff, 1), figure(r.margin, 1), figure(r.worst_loss, 1)]
            for r in results
        ],
        labels=2,
    )
    if out:
        print(f"\nThe per-round data and the plots are in {out}")
