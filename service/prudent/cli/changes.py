"""What differs between two revisions of a game, for a person to check."""

import json
from collections.abc import Iterator
from typing import Any

from prudent.figures import amount
lazy from prudent.core.game import Game

MOST_LINES = 20
WIDEST_VALUE = 70


def differences(before: Game, after: Game) -> list[str]:
    """A line for each setting that differs, with its old and its new value."""
    old, new = (game.bare().model_dump(exclude_none=True) for game in (before, after))
    return list(_compare("", old, new))


def print_changes(before: Game, after: Game) -> None:
    lines = differences(before, after)
    for line in lines[:MOST_LINES]:
        print(f"  {line}")
    if len(lines) > MOST_LINES:
        print(f"  and {len(lines) - MOST_LINES:,} more")


def _compare(place: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    is_whole = place.endswith(("model", "model.context"))
    if isinstance(old, dict) and isinstance(new, dict) and not (is_whole and _is_another(old, new)):
        for name in old | new:
            yield from _compare(f"{place}.{name}" if place else name, old.get(name), new.get(name))
    elif (was := _brief(old)) == (now := _brief(new)):
        yield f"{place}: changed"
    else:
        yield f"{place}: {was} -> {now}"


def _is_another(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """A model of another kind, or a context, whose parts mean nothing one by one."""
    return "kind" not in old or old["kind"] != new.get("kind")


def _brief(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, float):
        return amount(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= WIDEST_VALUE or isinstance(value, str):
        return text
    if isinstance(value, dict) and "kind" in value:
        return str(value["kind"]) + " with a context" * ("context" in value)
    return text[: WIDEST_VALUE - 3] + "..."
