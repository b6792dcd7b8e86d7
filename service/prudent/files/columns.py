"""Which of a file's columns holds what, and whether it is safe to ignore the others."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, pairwise

from prudent.errors import InvalidError, quoted
from prudent.files.flags import Reading
from prudent.files.scratch import unreadable

# Each role's flag, then other names that are taken if the file has just one of them.
ROLES = {
    "user_id": ("user", "user"),
    "response": ("response",),
    "observed_at": ("time", "timestamp", "datetime", "date", "time"),
    "id": ("id", "observation_id"),
    "offered_at": ("offered-at",),
    **{role: (role,) for role in ("offer", "payoff", "stake", "probability", "learn_only")},
}
EXPORTED = ("user_id", "id", "observed_at", "offer", "response", "payoff", "learn_only", "recorded_at")

# Names are searched as lower-case words. Values must match as a whole.
_TIME_NAME = r"\b((date)?time(stamp)?|date|ts|dt|when|epoch|created|updated|day|week|month|year|period|at$)\b"
_TIME = r""".*\b\d\d?:\d\d.* | \d{1,4}([-/.])\w{1,9}\1\d{1,4}\b.*           # a clock, or a date
    | [a-z\d]+[-/, ](.*\W)?(19|20)\d\d | (19|20)\d\d[-/. ]?[wq]?[0-5]?\d       # a month, a quarter or a week
    | (19|20)\d\d[01]\d[0-3]\d(t?\d+z?)? | 4[0-7]\d{3}(\.\d+)?              # 20260313, or a serial day
    | (1\d|[6-9])\d{8}(\d{3})*(\.\d+)? | 1\.\d+e\+?(0?9|12) | /date\(\d+.*  # Unix"""
_ZONE = r"""([pmceahbijk]|ak|ae|ce|ee|nz)[sd]t | [cew]et | utc | gmt | [ap]m | [-+]0\d[03]0
    | (utc|gmt)?[-+][01]\d:[034][05] | (africa|america|asia|australia|europe|pacific|us)/\S+"""
_ZONED = r"\dz|:\d\d\S* ?([-+]\d\d|utc|gmt)|\d{9}"
_CURRENCY = "usd|eur|gbp|jpy|chf|cad|aud|cny|inr|brl|mxn|sek|nok|dkk|pln|[$€£¥]"
_ORDER_NAME = r"(id|no|nr|num|number|ref|reference|key|uuid|order|invoice|transaction|receipt)$"


def key_of(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name.strip()


class Columns:
    """A header's columns by role, whatever their case and punctuation. The features are f0, f1 and so on."""

    def __init__(self, reading: Reading, features: Sequence[str]) -> None:
        self.features = {f"f{n}": name for n, name in enumerate(features)}
        roles = {key_of(name): role for role, name in self.features.items()}
        if unknown := [name for name in reading.features if key_of(name) not in roles]:
            raise unreadable(f"--feature-column: The game has no feature {quoted(unknown[0])}")
        self._flags = {**reading.columns, **{roles[key_of(f)]: name for f, name in reading.features.items()}}
        self._waived = list(map(key_of, reading.ignored))

    def find_header(
        self, layouts: Mapping[str, list[list[str]]], is_response: Callable[[str], bool]
    ) -> tuple[str, int, list[str]]:
        """From the first lines as each separator splits them: the separator, the lines to skip, the names."""
        found = [(mark, n, cells) for mark, lines in layouts.items() for n, cells in enumerate(lines, 1)]
        # With no true header, the likeliest line is the one whose columns the refusal lists.
        likeliest = max(found, key=lambda guess: self._likeness(guess[2]))
        numbered = all(self._flags.get(role, "").isdecimal() for role in ("user_id", "response"))
        if numbered and (not self._likeness(likeliest[2])[0] or any(map(is_response, likeliest[2]))):
            mark, _, cells = max(found, key=lambda guess: (any(map(is_response, guess[2])), len(guess[2])))
            return mark, 0, [str(n) for n in range(1, len(cells) + 1)]
        return likeliest

    def _likeness(self, header: Sequence[str]) -> tuple[bool, int, int]:
        self._place(header)
        if self.positions["user_id"] and self.positions["response"]:
            return True, 0, 0
        return False, sum(map(bool, self.positions.values())), sum(map(bool, self.header))

    def _place(self, header: Sequence[str]) -> None:
        self.header, self._keys = [name.strip() for name in header], list(map(key_of, header))
        self.exported = set(EXPORTED) <= set(self.header)
        self.positions = {role: self._named(name) for role, name in self._flags.items()}
        for role in (role for role in (*self.features, *ROLES) if role not in self._flags):
            name = self.features.get(role, role)
            others = [f"features.{name}"] if role in self.features else ROLES[role][1:]
            own, *present = ([p for p in self._named(n) if p in self._free()] for n in (name, *others))
            present = [found for found in present if found]
            if [self._keys[found[0]] for found in present] == ["date", "time"]:
                present = [present[0] + present[1]]
            self.positions[role] = own or (present[0] if len(present) == 1 else [])

    def _named(self, name: str) -> list[int]:
        if name and name in self.header:
            return [self.header.index(name)]
        parts = [name] if key_of(name) in self._keys else name.split("+")
        found = name and all(key_of(part) in self._keys for part in parts)
        return [self._keys.index(key_of(part)) for part in parts] if found else []

    def _free(self) -> set[int]:
        waived = {position for position, key in enumerate(self._keys) if key in self._waived}
        return set(range(len(self.header))).difference(waived, *self.positions.values())

    def settle(self, header: Sequence[str], rows: Sequence[Sequence[str | None]]) -> None:
        """Take this header, unless it lacks a column, or it and its first `rows` leave doubt."""
        self._place(header)
        for role, name in self._flags.items():
            if name and (not self.positions[role] or (self.positions[role][1:] and role[-3:] != "_at")):
                flag = ROLES[role][0] if role in ROLES else "feature"
                raise self._refusal(f"--{flag}-column: There is no column {quoted(name)}")
        if missing := [role for role in ("user_id", "response") if not self.positions[role]]:
            flags = " and ".join(f"--{ROLES[role][0]}-column" for role in missing)
            cure = f". Name yours with {flags}, or number them from 1 if the file has no header"
            raise self._refusal(f"There is no column {' or '.join(missing)}", cure)
        used = {role: found for role, found in self.positions.items() if found}
        for position in (p for found in used.values() for p in found):
            if self._keys.count(self._keys[position]) > 1 and not self.exported:
                raise self._refusal(f"Two columns are named {quoted(self.header[position])}")
        self.read = {self.features.get(r, r): "+".join(self.header[p] for p in used[r]) for r in used}
        taken = set().union(*used.values())
        self.ignored = [name for p, name in enumerate(self.header) if name and p not in taken]

        def values(position: int) -> list[str]:
            cells = ((row[position] or "").strip().lower() for row in rows if position < len(row))
            return [
                cell for cell in cells if cell not in ("", "null", "\\n", "na", self.header[position].lower())
            ]

        times = " ".join(value for position in self.positions["observed_at"] for value in values(position))
        clockless = not re.search(r"\d{9}|\d:(?!00\b)\d\d|[1-9]0?:00:|[t ]\d?[1-9]0?:", times)
        spare = {self.header[p] or f"column {p + 1}": values(p) for p in sorted(self._free())}
        # Order decides the result, so times that go unread would give wrong profiles without a sign.
        if times:
            self._refuse_split_times(spare, clockless, bool(re.search(_ZONED, times)))
        elif "observed_at" not in self._flags and any(map(any, rows)):
            _refuse_unread_times(spare | ({self.read["offered_at"]: []} if "offered_at" in used else {}))
        # This one is read only to check that the amounts are all in one currency.
        money = (p for p in sorted(self._free()) if "currency" in self._keys[p] or _all(values(p), _CURRENCY))
        self.positions["currency"] = list(islice(money, 1))
        # Without a clock, only such a column tells two like orders of one day apart.
        keys = (n for n, cells in spare.items() if _has(n, _ORDER_NAME) and len(set(cells)) == len(cells) > 0)
        self.order_number = next(keys, None) if clockless and "id" not in {*used, *self._flags} else None

    def _refuse_split_times(self, spare: Mapping[str, list[str]], clockless: bool, zoned: bool) -> None:
        for name, cells in spare.items():
            zone = _has(name, r"\b(time ?zone|tz|(utc|gmt) offset|^offset)\b") or _all(cells, _ZONE)
            clock = _has(name, r"^time$|\b(hour|minute)$") or _all(cells, r"\d\d?:\d\d(:\S+)?\s?([ap]m)?")
            if cells and ((zone and not zoned and not _all(cells, "utc|gmt|z")) or (clock and clockless)):
                raise unreadable(
                    f"The column {quoted(name)} seems to hold part of the time. Join it with --time-column "
                    f"{quoted(self.read['observed_at'] + '+' + name)}, or pass --ignore-column {quoted(name)}"
                )

    def _refusal(self, fault: str, cure: str = "") -> InvalidError:
        found = ", ".join(quoted(name) for name in self.header[:30] if name)
        return unreadable(f"{fault}. The file's columns are {found}{cure}")


def _refuse_unread_times(spare: Mapping[str, list[str]]) -> None:
    def falls(cells: list[str]) -> bool:
        steps = list(pairwise(float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)))
        return sum(a > b for a, b in steps) > 4 and all(a >= b for a, b in steps)

    if names := [
        n for n, cells in spare.items() if _has(n, _TIME_NAME) or _all(cells, _TIME) or falls(cells)
    ]:
        raise unreadable(
            f"The column {' or '.join(map(quoted, names))} seems to hold times. Pass --time-column "
            f"{'NAME' if names[1:] else quoted(names[0])} to order the rows by it, "
            "or --time-column '' to keep the file's order"
        )


def _has(name: str, pattern: str) -> bool:
    return bool(re.search(pattern, re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()))


def _all(cells: list[str], pattern: str) -> bool:
    """Nearly all, as a total or a stray word may stand among them."""
    return sum(bool(re.fullmatch(pattern, cell[:100], re.VERBOSE)) for cell in cells) > 0.7 * len(cells)
