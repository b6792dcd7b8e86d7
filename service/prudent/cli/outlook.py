"""A game's outlook in words: who gets what, and what can be lost."""

import math
from collections.abc import Iterator

from prudent.cli.output import print_table
from prudent.core.game import Game
from prudent.figures import amount, refills
from prudent.lab.outlook import PROVEN, ROUNDS, Outlook


def print_outlook(game: Game, ahead: Outlook) -> None:
    unknown = f" with {'no features and ' * bool(game.features)}a stake of 1" * bool(game.model.context)
    print(f"A newcomer{unknown} is offered {ahead.newcomer_offer or 'nothing'}.")
    if game.model.context:
        print("The model reads each request, so try real ones with `prudent recommend --stake --feature`.")
    if ahead.unlocks and ahead.newcomer_offer:
        worth = {offer: row[ahead.good_response] for offer, row in game.payoffs.items()}
        rows = [
            [offer, f"{n:,}" if n else f"not within {ROUNDS:,}"]
            for offer, n in ahead.unlocks.items()
            if n or worth[offer] > worth[ahead.newcomer_offer]
        ]
        if rows:
            print()
            print_table(["Offer", f"Good responses ({ahead.good_response}) that unlock it"], rows)
    if ahead.passed_over:
        hidden = ", ".join(ahead.passed_over)
        print(
            f"\nBy then another offer is better, so they get {hidden} only if a request leaves that one out."
        )
    print("", *_takings(game, ahead), *_exploring(game, ahead), sep="\n")


def _takings(game: Game, ahead: Outlook) -> Iterator[str]:
    if not ahead.ring_can_take and not ahead.ring_budget:
        yield "No id can cost more than it has earned you."
        return
    budgets = game.budgets or {}
    if math.isinf(ahead.ring_can_take):
        yield 'Nothing bounds what one new id can take, or a thousand. Set a "loss_limit" or "budgets".'
    else:
        one, ring = amount(ahead.one_id_can_take), amount(ahead.ring_can_take)
        bound = '. To bound that, add "budgets"' * (not budgets)
        if name := ahead.ring_budget:
            bound = f": the budget {name}, which {refills(budgets[name].refill_days)}"
        yield f"One new id can take up to {one}, and a thousand can take {ring}{bound}."
    for name, budget in budgets.items():
        if budget.by:
            refill = refills(budget.refill_days)
            yield f"Each {budget.by} can take {amount(budget.amount)}: the budget {name}, which {refill}."


def _exploring(game: Game, ahead: Outlook) -> Iterator[str]:
    if costs := ahead.exploring_costs:
        yield (
            f"{100 * (game.explore or 0):g}% of decisions explore. By the model's values that is expected to "
            f"cost {costs['newcomer']:,.3g} a decision for a newcomer, and {costs['proven']:,.3g} after "
            f"{PROVEN} good responses, at a stake of 1."
        )


def warning(ahead: Outlook) -> str:
    """For a game that is stuck."""
    first = ahead.newcomer_offer
    if first is None:
        limit = "The loss limit" if ahead.needed_loss_limit else "A budget"
        lines = [f"this game declines everyone for ever. {limit} withholds every offer from a newcomer."]
    elif any(ahead.unlocks.values()):
        lines = [
            f"this game may decline everyone for ever. Every newcomer gets {first}, "
            "and if that brings no response, nobody can earn another offer."
        ]
    else:
        lines = [f"this game gives everyone {first} for ever, however well they behave."]
    if ahead.needed_loss_limit:
        lines.append(f'Raise "loss_limit" to {amount(ahead.needed_loss_limit)} or more.')
    if ahead.needed_budget:
        lines.append(f'Raise the "amount" of every budget to {amount(ahead.needed_budget)} or more.')
    if ahead.needed_model:
        lines += [
            "Give it a prior that says how your newcomers behave. This one is about the least that would do:",
            f'  "model": {ahead.needed_model.model_dump_json(exclude_unset=True)}',
            "Use your real rates, or learn them from your history with `prudent tune`.",
        ]
    return "\nWarning: " + "\n".join(lines)
