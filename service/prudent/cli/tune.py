"""`prudent tune`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from prudent import DEFAULT_URL
from prudent.cli.file_flags import reads_history
from prudent.cli.lab import Delay, GameFile, HistoryFile, load
from prudent.cli.lab_output import decimals, figure, gain, print_assumptions, print_thin, shares
from prudent.cli.options import DEFAULT_GAME, GameName, Json, Url, connect
from prudent.cli.output import print_json, print_table, progress
from prudent.errors import InvalidError, quoted
from prudent.figures import amount, refills
from prudent.files.flags import Reading
lazy from prudent.core.game import Game, Names, Trial
lazy from prudent.core.limits import Limits
lazy from prudent.core.models.inputs import wording
lazy from prudent.core.scorer import Scorer
lazy from prudent.lab import assumptions, candidates, tuning
lazy from prudent.lab.history import History
lazy from prudent.lab.leaks import giveaways
lazy from prudent.lab.tuning import Tuning

INPUTS_SHOWN = 10


def _feature(help: str) -> Any:
    return typer.Option(metavar="NAME", help=f"{help} Repeatable.")


@reads_history
def tune(
    file: HistoryFile = None,
    game_file: GameFile = None,
    delay: Delay = 0,
    out: Annotated[
        Path | None, typer.Option(help="Write the game, with the best model, to this file.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Give the service's game the best model.")] = False,
    trial: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Try the best model on this share of the users.")
    ] = None,
    choose: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Take this row of the table, proven or not.")
    ] = None,
    ignore_feature: Annotated[list[str] | None, _feature("Keep a feature out of the model.")] = None,
    trust_feature: Annotated[
        list[str] | None, _feature("A feature is known before the offer, however well it forecasts.")
    ] = None,
    name: GameName = DEFAULT_GAME,
    url: Url = DEFAULT_URL,
    as_json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Find the model that earns most on a history, judged on users that it was not fitted to."""
    # The fits already run side by side, and threads inside each would only compete. Read when NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if apply and game_file:
        raise InvalidError(
            "invalid_flag",
            "--apply changes the service's own game, so it cannot go with --game-file. "
            "Use --out FILE, then `prudent game apply NAME FILE`",
        )
    if trial is not None and not 0 < trial < 1:
        raise InvalidError("invalid_flag", "--trial: Should be a share between 0 and 1, such as 0.2")
    if choose and choose not in candidates.CANDIDATES:
        raise InvalidError("invalid_flag", f"--choose: Should be one of {', '.join(candidates.CANDIDATES)}")
    if out and file and out.exists() and file.exists() and out.samefile(file):
        raise InvalidError("invalid_flag", "--out names the history file, which would be lost")
    game, revision, history, size, report = load(file, game_file, url, name, reading, tuning.sample_size)
    if trial and game.trial:
        raise InvalidError("trial_running", "The game has a trial already. End it with `prudent trial stop`")
    history = _vetted(game, history, ignore_feature or [], trust_feature or [])
    with progress("Tuning", 1) as advance:
        found = tuning.tune(game, history, delay, advance, choose=choose, out_of=size)

    changed, applied, result = found.chosen != "game", None, found.game
    if trial and changed:
        result = result.bare(model=game.model, trial=Trial(model=result.model, share=trial))
    if out:
        # What a game file left out stays out, so that applying it keeps what the service has.
        unsaid = {part for part in ("model", "decision_days") if getattr(result, part) == getattr(game, part)}
        text = result.model_dump_json(indent=2, exclude_none=True, exclude=unsaid - game.given)
        out.write_text(text + "\n", "utf-8")
    if changed and (apply or trial) and not game_file:
        with connect(url) as client:
            applied = client.put_game(name, result, if_revision=revision).revision

    assumed = list(assumptions.of_tuning(game, history, delay))
    if as_json:
        more = {"delay": delay, "assumptions": assumed, "applied_revision": applied, "read": report}
        print_json({**vars(found), "game": result.model_dump(exclude_none=True), **more})
        return
    if found.results:
        _print_contest(found, size)
        print_assumptions(assumed)
        print()
    print(f"Best: {found.chosen}." if changed else "Keeping the current model.", found.reason)
    if changed:
        _print_winner(game, found)
    if out:
        print(f"Wrote {out}")
    if applied and trial:
        print(f"Started a trial on {100 * trial:g}% of the users of {name}: see `prudent trial show`.")
    elif applied:
        print(f"Applied it to {name}, now at revision {applied}.")
    elif changed and not out:
        others = "." if game_file else ", --trial SHARE to try it, or --apply."
        print(f"Nothing was changed. Add --out FILE to write the game{others}")


def _vetted(game: Game, history: History, ignored: list[str], trusted: list[str]) -> History:
    """Without the ignored features. Stops at one that looks as if it was recorded after the response."""
    names = Names("feature", game.features or ())
    ignored, trusted = ([names.names[names.index(name)] for name in given] for given in (ignored, trusted))
    kept = {name: column for name, column in history.features.items() if name not in ignored}
    suspects = {name: column for name, column in kept.items() if name not in trusted}
    if found := giveaways(game, replace(history, features=suspects)):
        cases = ", and ".join(
            f"{quoted(name)} all but gives away {response}" for name, response in found.items()
        )
        raise InvalidError(
            "leaking_feature",
            f"The feature {cases}. Is it known before the offer is made? "
            "If so, add --trust-feature NAME; if not, add --ignore-feature NAME",
        )
    return replace(history, features=kept)


def _print_contest(found: Tuning, size: int) -> None:
    places = decimals(found.results)
    sample = f", sampled from {size:,}" if found.observations + found.too_recent < size else ""
    print(f"{found.observations:,} observations of {found.users:,} users{sample}.")
    if found.too_recent:
        print(
            f"The latest {found.too_recent:,} offers are left out, as their slower outcomes are yet to come."
        )
    print("Payoff is per observation, on held-out users. Gain is over the game, with a 95% interval.\n")
    rows = [
        [
            r.agent,
            figure(r.payoff_per_observation, places),
            gain(r, places),
            figure(r.log_loss, 4),
            ("yes" + f", but {r.objection}" * bool(r.objection)) * r.proven,
        ]
        for r in found.results
    ]
    print_table(["Model", "Payoff", "Gain", "Log loss", "Proven"], rows)
    if single := found.single_offer:
        payoff = figure(single.payoff_per_observation, places)
        print(f"\nThe best single offer, {single.offer}, earns {payoff} within the loss limit.")
    print_thin(found.results)


def _print_winner(before: Game, found: Tuning) -> None:
    if latest := found.latest:
        gained = f"{latest.difference:.3g} ± {latest.margin:.2g}"
        print(f"Fitted to the offers before {latest.since:%Y-%m-%d}, it gains {gained} on those since.")
    if found.importance:
        print()
        rows = [
            [name, wording(name) * (wording(name) != name), f"{share:.1%}"]
            for name, share in found.importance.items()
        ]
        print_table(["Input", "", "Importance"], rows[:INPUTS_SHOWN], labels=2)
        print(f"and {len(rows) - INPUTS_SHOWN} more\n" if rows[INPUTS_SHOWN:] else "")
    scorer = Scorer(before)
    first = scorer.choose(scorer.newcomer, Limits(loss_limit=before.limit))[0]
    if (share := found.first_offers.get(first or "", 0)) < 1:
        now = shares(found.first_offers) or "nothing"
        if share or sum(map(bool, found.first_offers.values())) > 1:
            print(f"New users' first offers would be: {now}.")
        else:
            print(f"It changes a new user's first offer from {first} to {now.removesuffix(' 100%')}.")
    if budget := found.budget:
        print(
            "A first offer can lose, and ids are cheap. So the game also gets a budget: all users together "
            f"can take {amount(budget.amount)}, which {refills(budget.refill_days)}. "
            "That is twice what this history needed."
        )
    if before.explore:
        print(f'The game still explores with {100 * before.explore:g}% of its decisions; see "explore".')
