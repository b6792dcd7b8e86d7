"""Times as people write them."""

import re
from calendar import month_name
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from prudent.errors import quoted
from prudent.files.amounts import NO_VALUE
from prudent.files.scratch import Scratch, unreadable

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

# Only those that name one zone the world over. CST, IST and BST do not.
_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9}
# Where the year, the month and the day stand.
_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}
_MONTH_NUMBERS = {month_name[n].lower()[:length]: str(n) for n in range(1, 13) for length in (3, 4, 9)}
_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<date>\w{1,9}[-/., ]{1,2}\w{1,9}[-/., ]{1,2}\d{1,4})"
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?)\s?(?P<half>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)
_ISO = r"\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d:[0-5]\d(\.\d+)?(Z|[-+][01]\d(:[0-5]\d)?)"
# With fewer digits, a spreadsheet has rounded it. Before 1990, it is likelier a run of a date's digits.
_UNIX = r"(\d{10}|6[4-9]\d{7}|[7-9]\d{8})(\d{3}){0,3}(\.\d+)?|\d\.\d{6,}[eE]\+?(0?[89]|1[1258])"
# Some programs end a day with it and others start one, but Python's ISO parsers take it without a doubt.
_HOUR_24 = re.compile(r"[Tt ]24:|^[-\dW]{7,10}[T ]24")
_MINUTES = r"([T ]\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?"


class Times:
    """Reads the time columns of `cells`, as microseconds.

    SQL reads ISO times with an offset, and Unix times. Of any other it keeps the minutes and seconds,
    so that Python reads each hour of the history once.
    """

    def __init__(self, scratch: Scratch, date_format: str | None, timezone: str) -> None:
        self._scratch, self._format, self._zone = scratch, date_format, _zone(timezone)
        self._pattern = None if date_format in (None, "serial", *_ORDERS) else _checked(str(date_format))
        self._by_hour = not self._pattern or re.search("[T ]%[HI]:%M", self._pattern)
        self._hours = " UNION ".join(
            f"SELECT {self.hour(r)} FROM cells" for r in ("observed_at", "offered_at")
        )
        self.zoneless = False
        scratch.lookup("hours", self._hours, self._read, value="BIGINT")

    def _direct(self, cell: str) -> str:
        if self._format not in (None, *_ORDERS):
            return "NULL::BIGINT"
        number = f"try_cast(trim({cell}) AS DECIMAL(38, 9))"
        digits = f"replace({number}::VARCHAR, '.', '')"
        return f"""CASE WHEN fits({cell}, '{_ISO}') THEN epoch_us(try_cast({cell} AS TIMESTAMPTZ))
            WHEN fits(trim({cell}), '{_UNIX}')
            THEN left({digits}, 15 + (length({digits}) % 3 = 1)::INT)::BIGINT END"""

    def hour(self, cell: str) -> str:
        """SQL for the key of a cell in the lookup `hours`."""
        key = rf"regexp_replace({cell}, '{_MINUTES}', '\1:00')" if self._by_hour else cell
        return f"CASE WHEN {self._direct(cell)} IS NULL THEN {key} END"

    def value(self, cell: str, hour: str) -> str:
        parts = (
            f"regexp_extract({cell}, '{_MINUTES if self._by_hour else '^()()()()'}', ['h', 'm', 's', 'f'])"
        )
        seconds = f"('0' || {parts}.m)::BIGINT * 60000000 + ({parts}.s || rpad({parts}.f, 6, '0'))::BIGINT"
        return f"CASE WHEN {hour} IS NULL THEN {self._direct(cell)} ELSE {hour} + {seconds} END"

    def _read(self, cell: str) -> tuple[int | None]:
        if (text := " ".join(cell.split())).startswith("0000-00-00") or set(cell.split()) <= set(NO_VALUE):
            return (None,)
        try:
            rest, _, last = text.rpartition(" ")
            if not self._pattern and (last in _HOURS or re.match("[A-Z][A-Za-z]+/", last)):
                zone = _zone(f"{_HOURS[last]:+03}" if last in _HOURS else last)
                moment = self._parse(rest).replace(tzinfo=zone)
            elif (moment := self._parse(text)).tzinfo is None:
                moment, self.zoneless = moment.replace(tzinfo=self._zone), True
            return ((moment.astimezone(UTC) - EPOCH) // MICROSECOND,)
        except LookupError:
            raise ValueError("The day of {} does not exist") from None
        except ValueError, OverflowError:
            if self._format:
                raise ValueError(f"The time {{}} does not fit --date-format {self._format}") from None
            raise ValueError(
                "Cannot read the time {}. Give --date-format a pattern such as "
                "'%d/%m/%Y %H:%M', or 'serial' for a spreadsheet's day numbers"
            ) from None

    def _parse(self, text: str) -> datetime:
        if self._format == "serial":
            return datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(float(text) * 86400))
        if self._pattern:
            pattern = re.sub(r"([T ]%[HI]:%M):%S([.,]%f)?", r"\1", self._pattern).replace("%Z", "%z")
            return datetime.strptime(re.sub("UTC|GMT", "Z", text) if "%Z" in self._pattern else text, pattern)  # noqa: DTZ007
        if _HOUR_24.search(text):
            raise ValueError(text)
        # The ISO parser would take some runs of digits for a date in the 1700s.
        if text[4:5] == "-" or text[8:9] in ("", "T"):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        if written := _WRITTEN.fullmatch(text.lower()):
            return datetime.combine(self._date(written["date"]), _clock(written))
        raise ValueError(text)

    @cached_property
    def _orders(self) -> set[str]:
        """Those that fit every readable date. This takes a pass over the file, so it waits for a doubt."""
        texts = (" ".join(cell.lower().split()) for (cell,) in self._scratch.stream(self._hours) if cell)
        dates = (_dates(written["date"]) for written in map(_WRITTEN.match, texts) if written)
        return set(_ORDERS).intersection(*{frozenset(orders) for orders in dates if orders})

    def _date(self, text: str) -> date:
        if not (dates := _dates(text)):
            raise LookupError(text) if _dates(re.sub(r"\b(29|30|31)\b", "28", text)) else ValueError(text)
        if self._format and self._format not in dates:
            raise ValueError(text)
        days = {dates[self._format]} if self._format else set(dates.values())
        if len(days) > 1 and len(days := {dates[order] for order in self._orders & dates.keys()}) != 1:
            raise unreadable(
                f"Day and month cannot be told apart in dates such as {quoted(text)}. "
                f"Pass --date-format {' or '.join(dates)}, or a pattern such as %d/%m/%Y"
            )
        return days.pop()


def _checked(pattern: str) -> str:
    """Refuse a pattern unless it reads back what it writes, from the year down with no gap."""
    probe = datetime(2026, 11, 25, 14, 35, 46, tzinfo=UTC)
    with suppress(ValueError, re.error):
        back = datetime.strptime(probe.strftime(pattern), pattern).replace(tzinfo=UTC)
        kept = [a == b for a, b in zip(back.timetuple()[:6], probe.timetuple(), strict=False)]
        sound = back.strftime(pattern) == probe.strftime(pattern) and ("%p" in pattern) == ("%I" in pattern)
        if sound and kept[0] and kept == sorted(kept, reverse=True):
            return pattern
    raise unreadable(
        f"--date-format: Should be {', '.join(_ORDERS)}, serial, or a pattern like '%d/%m/%Y %H:%M' that "
        "skips no unit. %m is the month and %M the minute, and %I and %p go together"
    )


@lru_cache(maxsize=1 << 15)
def _dates(text: str) -> dict[str, date]:
    """What a date means under each order. One that shows its own order means the same under all."""
    parts = re.split(r"[-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)", "", text))
    if len(parts) != 3:
        return {}
    shown = None
    if len(parts[0]) == 4 and parts[0].isdecimal():
        shown = "year-first"
    elif parts[0] in _MONTH_NUMBERS or parts[1] in _MONTH_NUMBERS:
        shown = "month-first" if parts[0] in _MONTH_NUMBERS else "day-first"
    dates = {}
    for order in _ORDERS:
        year, month, day = (parts[place] for place in _ORDERS[shown or order])
        # Nobody writes 26.03.13 for 2026, but 26/03/13 is in use.
        if shown or order != "year-first" or "." not in text:
            with suppress(ValueError):
                pattern = "%y %m %d" if len(year) == 2 else "%Y %m %d"
                spelt = f"{year} {_MONTH_NUMBERS.get(month, month)} {day}"
                dates[order] = datetime.strptime(spelt, pattern).date()  # noqa: DTZ007
    return dates


def _clock(written: re.Match[str]) -> time:
    hour = int(written["hour"] or 0)
    if written["half"]:
        if hour > 12:
            raise ValueError(written[0])
        hour = hour % 12 + 12 * (written["half"] == "pm")
    offset = written["offset"] or ("Z" if written["utc"] else "")
    return time.fromisoformat(f"{hour:02}:{written['rest'] or '00'}{offset}")


def _zone(name: str) -> tzinfo | None:
    try:
        if name.startswith(("+", "-")):
            return time.fromisoformat("00:00" + name).tzinfo
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except ValueError, LookupError, OSError:
        raise unreadable(f"--timezone: {quoted(name)} is not a name like Europe/Berlin, or +01:00") from None
