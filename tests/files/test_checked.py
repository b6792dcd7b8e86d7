"""Files as people save them give the rows of a clean one, or a message that names the cause."""

import gzip
import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from prudent.core.game import BANKING
from prudent.errors import InvalidError

SAMPLES = Path(__file__).with_name("samples")
CLEAN = (SAMPLES / "clean.csv").read_text(encoding="utf-8")
OWN_NAMES = {
    "columns": {"user_id": "customer", "response": "outcome", "observed_at": "when"},
    "names": {"paid": "accept", "chargeback": "cheat", "ignored": "skip"},
}


def march(day, hour=0, *rest):
    return datetime(2026, 3, day, hour, *rest, tzinfo=UTC)


def test_the_clean_sample(read):
    assert [(r.user_id, r.response, r.offer, r.payoff, r.observed_at) for r in read(CLEAN)] == [
        ("007", "accept", None, None, march(13, 9)),
        ("007", "cheat", None, None, march(14, 11)),
        ("NA", "accept", None, None, march(15, 12)),
        ("Zoë", "skip", None, None, march(13, 10)),
    ]


@pytest.mark.parametrize(
    ("name", "flags"), [("spreadsheet.csv", {}), ("newest-first.tsv", {}), ("own-names.csv", OWN_NAMES)]
)
def test_other_samples_give_the_same_rows_and_ids(read, name, flags):
    assert read(SAMPLES / name, **flags) == read(CLEAN)


def as_json_lines(line):
    return '{{"Response": "{1}", "userId": "{0}", "observed_at": "{2}", "more": [1]}}\n'.format(
        *line.split(",")
    )


SAVINGS = {
    "gzip": gzip.compress(CLEAN.encode()),
    "old line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "pipes": CLEAN.replace(",", "|"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "titles": 'sep=,\n"Offers; March\n,,\nUser,all\n' + CLEAN,
    "blank lines": CLEAN.replace("\n", "\n  \n,,\n"),
    "extra columns": CLEAN.replace("\n", ',"two\nlines",\n').replace('"two\nlines"', "note", 1),
    "joined files": CLEAN.replace("NA,", "\ufeffuser_id,response,observed_at\nNA,"),
    "other names": CLEAN.replace("user_id,response,observed_at", "USER,Response,Timestamp"),
    "date and time": CLEAN.replace("observed_at", "Date,Time").replace("T0", ",0").replace("T1", ",1"),
    "empty optional columns": CLEAN.replace("observed_at", "observed_at,offer,payoff,id"),
    "json lines": "\ufeff" + "".join(map(as_json_lines, CLEAN.splitlines()[1:])),
}


@pytest.mark.parametrize("content", SAVINGS.values(), ids=SAVINGS)
def test_how_a_file_was_saved_changes_nothing(read, content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_flag(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding) == read(CLEAN)
    with pytest.raises(InvalidError, match="--encoding"):
        read(CLEAN.encode(encoding))


def test_a_file_of_only_a_header_has_no_rows(read):
    assert read("user_id;response\r\n") == []


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("2026-03-13", {}, march(13)),
        ("20260313", {}, march(13)),
        ("2026-3-13 9:05", {}, march(13, 9, 5)),
        ("2026/03/04 09:00:01.25", {}, march(4, 9, 0, 1, 250000)),
        ("2026-03-13 14:30:00 +0530", {}, march(13, 9)),
        ("2026-03-13 09:00:00 UTC", {"timezone": "Asia/Tokyo"}, march(13, 9)),
        ("2026-03-13 10:00", {"timezone": "Europe/Berlin"}, march(13, 9)),
        ("2026-03-30 11:00", {"timezone": "Europe/Berlin"}, march(30, 9)),
        ("2026-03-13 04:00", {"timezone": "-05:00"}, march(13, 9)),
        ("3/13/26 12:30 AM", {}, march(13, 0, 30)),
        ("3/13/2026 12:30:00 PM", {}, march(13, 12, 30)),
        ("13.03.26 9:00", {}, march(13, 9)),
        ("03/03/2026", {}, march(3)),
        ("04-Mar-26", {}, march(4)),
        ("March 4th, 2026 at 1:00 pm", {}, march(4, 13)),
        ("Fri, 13 Mar 2026 09:00:00 GMT", {}, march(13, 9)),
        ("04/03/2026 9:00", {"date_format": "day-first"}, march(4, 9)),
        ("03/04/2026", {"date_format": "%m/%d/%Y"}, march(4)),
        ("46094.375", {"date_format": "serial"}, march(13, 9)),
        ("1773392400", {}, march(13, 9)),
        ("1773392400.5", {}, march(13, 9, 0, 0, 500000)),
        ("1701011200000", {}, datetime(2023, 11, 26, 15, 6, 40, tzinfo=UTC)),
    ],
)
def test_times(read, text, flags, expected):
    assert read(f"user_id;response;observed_at\na;skip;{text}\n", **flags)[0].observed_at == expected


@pytest.mark.parametrize(("last", "expected"), [("13/03/2026", (4, 3)), ("03/13/2026", (3, 4))])
def test_one_date_at_the_end_settles_day_and_month(read, last, expected):
    first = read("user_id,response,date\n" + "a,skip,03/04/2026\n" * 500 + f"b,skip,{last}\n")[0]
    assert (first.observed_at.month, first.observed_at.day) == expected


@pytest.mark.parametrize(
    ("separator", "cells", "flags", "expected"),
    [
        (
            ",",
            ["1.234", "1e-07", '"$1,234.50"', "(3)", "\u22124", "5-"],
            {},
            [1.234, 1e-7, 1234.5, -3, -4, -5],
        ),
        (";", ["1.234", "12,5", "1\u00a0234,5 €"], {}, [1234, 12.5, 1234.5]),
        (";", ["1.234", "12.5", "1,234"], {}, [1.234, 12.5, 1234]),
        (";", ["1.234", "0,125"], {}, [1234, 0.125]),
        (";", ["1.234"], {"decimal": ","}, [1234]),
        (",", ["\uff11\uff12\uff0e\uff15"], {}, [12.5]),
        ("\t", ["1,234"], {"decimal": ","}, [1.234]),
    ],
)
def test_payoffs(read, separator, cells, flags, expected):
    table = [["user_id", "response", "offer", "payoff"], *(["a", "skip", "safe", cell] for cell in cells)]
    assert [row.payoff for row in read("\n".join(map(separator.join, table)), **flags)] == expected


FULL = "user_id,response,observed_at,offer,payoff,id\n"
REFUSALS = [
    (SAMPLES / "own-names.csv", {}, "'customer', 'outcome', 'when'.*--user-column and --response-column"),
    (SAMPLES / "ambiguous-dates.csv", {"skip_bad_rows": True}, "Day and month cannot be told.*--date-format"),
    (SAMPLES / "typo.csv", {}, "Line 4: Unknown response 'chaet'; this game has accept, cheat, skip"),
    (
        SAMPLES / "own-names.csv",
        {"columns": {"user_id": "customer", "response": "outcome"}},
        "'when' seems to",
    ),
    ("user_id,response,seen\na,skip,13 Mar 2026\n", {}, "'seen' seems to hold times"),
    ('{"user_id": "a", "response": "skip", "createdAt": 1773392400}', {}, "'createdAt' seems to hold times"),
    ('{"who": "a", "response": "skip"}', {}, "no column user_id.*'who', 'response'"),
    (CLEAN, {"columns": {"offer": "product"}}, "--offer-column: There is no column 'product'"),
    ("user_id,response,Response\na,skip,cheat\n", {}, "Two columns are named"),
    (CLEAN, {"names": {"paid": "acept"}}, "--map: 'acept' is not one of accept"),
    (CLEAN, {"timezone": "Mars/Base"}, "--timezone"),
    (CLEAN, {"encoding": "klingon"}, "--encoding"),
    (CLEAN, {"date_format": "DD/MM/YYYY"}, "--date-format: Should be"),
    (CLEAN, {"date_format": "%d/%m/%Y"}, "Line 2.*does not fit --date-format"),
    ("", {}, "empty"),
    ('[\n  {"user_id": "a", "response": "skip"},\n {"user', {}, "cut short or damaged"),
    ("x" * 2_000_000, {}, "Line 1 is over 1 MiB"),
    (gzip.compress(CLEAN.encode())[:-9], {}, "cut short"),
    ('user_id,response,note\n"a,skip,\nb,skip,\n', {}, "Line 2: A double quote"),
    (FULL + "a,skip,2026-03-1", {}, "Line 2.*cut short"),
    (FULL + "a,skip,,safe,1,234.5,x\n", {}, "Line 2.*needs double quotes"),
    (FULL + "a,skip,13/03/2026\na,skip,03/13/2026\na,skip,03/04/2026\n", {}, "Day and month"),
    (FULL + "a,skip,26-03-13\n", {}, "day-first or year-first"),
    (FULL + "a,skip,2026-02-30\n", {}, "Line 2: The day of '2026-02-30' does not exist"),
    (FULL + "a,skip,2026-12-01T00:05:01Z\n", {}, "Line 2.*in the future"),
    (FULL + "a,skip,,gold\n", {}, "Line 2: Unknown offer 'gold'"),
    (FULL + "a,skip,,,5\n", {}, "Line 2: A payoff needs its offer"),
    (FULL + "a,skip,,safe,much\n", {}, "Line 2.*not a number"),
    (FULL + "a,skip,,safe,2e12\n", {}, "Line 2.*to 1e12"),
    (FULL + 'a,skip,,safe,"1,234"\n', {}, "1234 or 1.234.*--decimal"),
    (FULL + ",skip\n", {}, "Line 2: There is no user id"),
    (FULL + "..,skip\n", {}, "Line 2: The user id '..'"),
    (FULL + "a\x1b[2J,skip\n", {}, r"Line 2: The user id 'a\\x1b"),
    (FULL + "1.23457E+11,skip\n", {}, "Line 2.*another program rewrote"),
    (FULL + f"a,skip,,,,{'x' * 257}\n", {}, "Line 2: The id"),
    (FULL + "a,skip,,,,1\nb,cheat,,,,1\na,cheat,,,,1\n", {}, "Line 4: Line 2 has this user and id.*response"),
    ("user_id,response,offer,learn_only\na,skip,safe,true\n", {}, "Line 2.*either an offer or learn_only"),
    ('{"user_id": 1.5, "response": "skip"}\n{"user_id": 1, "response": "skip"}', {}, "Line 1.*whole number"),
    ('{"user_id": 1, "response": "skip"}\n{"user_id": 1, "resp', {}, "Line 2: Should be one JSON object"),
]


@pytest.mark.parametrize(("content", "flags", "message"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_refusals_name_the_cause(read, content, flags, message):
    with pytest.raises(InvalidError, match=message):
        read(content, **flags)


def test_skipping_reports_each_bad_row_by_its_line(load):
    content = 'Title\nuser_id,response,note\na,skip,"1\n2"\nb,chaet,\n\n,skip,\nc,cheat,\n'
    rows, summary, faults = load(content, skip_bad_rows=True)
    assert [(row.line, row.user_id) for row in rows] == [(3, "a"), (8, "c")]
    assert [line for line, _ in faults] == [5, 7]
    assert (summary.rows, summary.skipped) == (2, 2)


def test_ids_are_exact_in_quotes_and_in_json(read):
    assert [row.user_id for row in read('user_id,response\n" a ",skip\n b ,skip\n')] == [" a ", "b"]
    lines = '{"user_id": 123456789012345678901234567890, "response": "skip"}\n'
    lines += '{"user_id": "\'=x ", "response": "skip"}'
    assert [row.user_id for row in read(lines)] == ["'=x ", "123456789012345678901234567890"]


def test_a_repeated_id_counts_once_if_what_it_states_matches(load):
    rows, summary, _ = load(FULL + "a,accept,2026-03-13,risky,,1\na,ACCEPT,,Risky,30,1\nb,skip,,,,1\n")
    assert [(row.line, row.id) for row in rows] == [(2, "1"), (4, "1")]
    assert (summary.rows, summary.repeats) == (2, 1)


def test_an_offer_that_left_the_game_is_kept_and_reported(load):
    rows, summary, _ = load(FULL + "a,skip,,Gold,7\na,skip,,\uff53\uff41\uff46\uff45,7\n")
    assert [row.offer for row in rows] == ["Gold", "safe"]
    assert summary.other_offers == ["Gold"]


def test_identical_rows_count_twice_and_a_longer_file_keeps_their_ids(read):
    twice = FULL + "a,skip,2026-03-13\n" * 2
    ids = {row.id for row in read(twice)}
    longer = {row.id for row in read(twice + "a,cheat,2026-03-13\na,skip,2026-03-13\na,skip,2026-03-12\n")}
    assert (len(ids), len(longer)) == (2, 5)
    assert ids < longer


def test_undated_ids_follow_what_the_whole_file_says(read):
    content = "user_id,response\na,skip\na,paid\na,skip\n"
    whole = read(content, names={"paid": "accept"})
    assert len({row.id for row in whole}) == 3
    assert (
        read("Title\r\nResponse;User ID\r\nSKIP;a\r\n\r\nPaid;a\r\nskip;a", names={"paid": "accept"}) == whole
    )
    assert read(content, skip_bad_rows=True) == [whole[0], whole[2]]
    assert not {row.id for row in read("user_id,response\na,skip\n")} & {row.id for row in whole}


def test_fold_order_is_the_same_however_the_file_runs(read):
    draw = random.Random(1)
    days = sorted(draw.randrange(1, 29) for _ in range(600))
    rows = [(f"u{draw.randrange(30)}", draw.choice(BANKING.responses), f"2026-02-{day:02}") for day in days]
    by_user = sorted(rows, key=lambda row: row[0])
    users = sorted({row[0] for row in rows})
    shuffled_days = draw.sample(range(1, 29), 28)
    arrangements = [
        rows,
        rows[::-1],
        by_user,
        by_user[::-1],
        [row for user in users for row in rows[::-1] if row[0] == user],
        [row for user in users[::-1] for row in rows if row[0] == user],
        sorted(rows, key=lambda row: shuffled_days.index(int(row[2][-2:]))),
        [*rows[:-301:-1], ("zz", "skip", "2026-03-01"), *rows[-301::-1]],
    ]
    for arranged in arrangements:
        got = read("user_id,response,date\n" + "".join(",".join(row) + "\n" for row in arranged))
        assert [(row.user_id, row.response, f"{row.observed_at:%Y-%m-%d}") for row in got[:600]] == by_user


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        (
            "user_id,response,date,offer,payoff,stake\na,Cheat,26.10.2025 2:30:05.25,risky,-1e-7,4\n"
            "a,skip,13.03.2026,Straße,-0,\na,skip,13.03.2026,Straße,0,\na,accept,1773392400123,safe,,\n",
            [
                "2025-10-26T00:30:05.250000-2ebaf85c4d04-1",
                "2026-03-12T23:00:00-4ebaea18e14f-1",
                "2026-03-12T23:00:00-4ebaea18e14f-2",
                "2026-03-13T09:00:00.123000-c001268f88d1-1",
            ],
        ),
        (
            "user_id,response,offer,payoff,date\n b ,SKIP,,,\n\n'=x,oops,,,\n"
            'b,accept,risky,"1,234.5",2026-03-13\nb,cheat,normal,(3),\n',
            ["2026-03-12T23:00:00-6640fc4e60a0-1", "3b3cdfae98bb6e32-1", "3b3cdfae98bb6e32-4"],
        ),
    ],
)
def test_rows_keep_the_ids_that_release_0_1_0_gave_them(read, content, ids):
    assert [row.id for row in read(content, timezone="Europe/Berlin", skip_bad_rows=True)] == ids
