"""Files that could be misread without a sign are read rightly, or stop with the flag that settles them."""

from datetime import UTC, datetime

import pytest

from prudent.errors import InvalidError

PRICED = "user_id,response,date,offer,payoff\n"


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *(("x", cell) for cell in ("1773392400", "1773392400000", "1.7733924E9", "20260313", "46094.375")),
        *(("x", cell) for cell in ("2026-03", "Mar 2026", "13/3/26", "09:15", "2026-W11", "20260313091500")),
        ("x", "Fri Mar 13 09:00:00 CET 2026"),
        *((name, "17") for name in ("created", "paidAt", "Order Day", "TXN_DT", "offered_at")),
    ],
)
def test_unread_times_stop(read, name, cell):
    content = f"user_id,response,{name}\na,skip,{cell}\n"
    with pytest.raises(InvalidError, match=f"'{name}' seems to hold times. Pass --time-column '{name}'"):
        read(content)
    assert len(read(content, columns={"observed_at": "", "offered_at": ""})) == 1


def test_a_count_that_falls_may_be_a_newest_first_file(read):
    with pytest.raises(InvalidError, match="'x' seems to hold times"):
        read("user_id,response,x\n" + "".join(f"a,skip,{n}\n" for n in range(9, 0, -1)))
    assert len(read("user_id,response,x,city\n" + "".join(f"a,skip,{n},Bonn\n" for n in range(9)))) == 9


def test_every_column_of_times_is_named(read):
    with pytest.raises(InvalidError, match="'SignupDate' or 'InvoiceDate'"):
        read("user_id,SignupDate,InvoiceDate,response\na,2025-01-05,2026-03-14,cheat\n")


@pytest.mark.parametrize(
    ("time", "name", "rest"),
    [
        ("03/13/2026 23:30:00", "TimeZone", "PDT"),
        ("03/13/2026 23:30:00", "x", "America/Los_Angeles"),
        ("03/13/2026 23:30:00", "x", "-07:00"),
        ("03/14/2026 6:30", "x", "AM"),
        ("2026-03-14", "Uhrzeit", "06:30"),
    ],
)
def test_no_ignored_column_holds_part_of_the_time(read, time, name, rest):
    content = f"user_id,response,Date,{name}\na,skip,{time},{rest}\n"
    with pytest.raises(InvalidError, match=f"part of the time.*--time-column 'Date.{name}'"):
        read(content)
    [row] = read(content, columns={"observed_at": f"Date+{name}"})
    assert row.observed_at == datetime(2026, 3, 14, 6, 30, tzinfo=UTC)
    assert read(content, ignored=[name]) == read(f"user_id,response,Date\na,skip,{time}\n")


def test_a_zone_beside_exact_times_is_no_part_of_them(read):
    assert len(read("user_id,response,date,timezone\na,skip,2026-03-13T09:00:00Z,Asia/Tokyo\n")) == 1


@pytest.mark.parametrize(
    "pattern",
    ["%d/%M/%Y", "%d/%m", "%Y-%m-%d %I:%M", "%Y-%m-%d %H:%m", "%Y-%m-%d %H:%S", "%Y %d", "%F %H %p"],
)
def test_a_pattern_that_cannot_mean_what_it_says(read, pattern):
    with pytest.raises(InvalidError, match="--date-format: Should be"):
        read("user_id,response,date\na,skip,20/02/2026\n", date_format=pattern)


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("965000000", 965000000),
        ("965000000000", 965000000),
        ("1773392400000.0", 1773392400),
        ("1773392400.0", 1773392400),
        ("1.7733924E9", 1773392400),
        ("1.7733924e+12", 1773392400),
        ("1773392400250000000", 1773392400.25),
    ],
)
def test_unix_times(read, cell, seconds):
    assert read(f"user_id,response,date\na,skip,{cell}\n")[0].observed_at.timestamp() == seconds


@pytest.mark.parametrize(
    "cell",
    [
        "1.77339E+12",
        "202603130900",
        "2026-03-13 09:00 CST",
        "2026-03-13 24:30",
        "13/03/2026 24:00",
        "20260313T240000",
    ],
)
def test_times_that_are_rounded_or_doubtful(read, cell):
    with pytest.raises(InvalidError, match="Cannot read the time"):
        read(f"user_id,response,date\na,skip,{cell}\n")


@pytest.mark.parametrize("cell", ["2026-04-31T10:00:00", "2026-02-29T10:00:00Z", "31.04.2026", "31 Apr 2026"])
def test_a_day_that_does_not_exist(read, cell):
    with pytest.raises(InvalidError, match=f"The day of '{cell}' does not exist"):
        read(f"user_id,response,date\na,skip,{cell}\n")


@pytest.mark.parametrize("null", ["NULL", "\\N", '"NULL"', "None", "nan", "#N/A"])
def test_a_missing_value_is_missing_in_every_column(load, null):
    content = f"user_id,response,id,date,offer,payoff,stake\nNA,skip{f',{null}' * 5}\n{null},skip\n"
    [row], _, faults = load(content, skip_bad_rows=True)
    assert (row.user_id, row.offer, row.payoff, row.observed_at, row.stake) == ("NA", None, None, None, None)
    assert row.id.endswith("-1")
    assert faults == [(3, "There is no user id")]


def test_an_r_data_frame(read):
    [row] = read('"","user_id","response","date","offer","payoff"\n"1","c1","accept",2026-03-13,"risky",NA\n')
    assert (row.offer, row.payoff) == ("risky", None)


@pytest.mark.parametrize("cell", ["20417.0", '"20417.0"', "20417.00", '"20,417"'])
def test_ids_that_became_numbers(read, cell):
    content = f"user_id,response\n{cell},skip\n"
    with pytest.raises(InvalidError, match=r"rewrote.*--number-ids whole.*No row is good"):
        read(content, skip_bad_rows=True)
    assert read(content, number_ids="whole") == read("user_id,response\n20417,skip\n")
    assert read(content, number_ids="text")[0].user_id == cell.strip('"')


@pytest.mark.parametrize("cell", ['"4.51236E+11"', "4.51236E11", "4e+11", "12345678901234568.0"])
def test_ids_that_lost_digits(read, cell):
    with pytest.raises(InvalidError, match="rewrote"):
        read(f"user_id,response\n{cell},skip\n", number_ids="whole")


@pytest.mark.parametrize(
    ("separator", "cell"),
    [("\t", "-1.250 €"), ("|", "-1.250"), (",", "-1.250 €"), (",", "-1.250\na,skip,,safe,300")],
)
def test_a_point_that_may_mark_thousands(read, separator, cell):
    content = (PRICED + "a,cheat,13.03.2026,risky,").replace(",", separator) + cell
    with pytest.raises(InvalidError, match=r"-1.25 or -1250.*--decimal"):
        read(content)
    assert read(content, decimal=",")[0].payoff == -1250


@pytest.mark.parametrize("payoffs", [(250, 410, ""), (250, 410, 30), (250, 410, -30)])
def test_payoffs_with_the_wrong_sign(read, payoffs):
    content = PRICED + "a,cheat,,risky,{}\na,cheat,,risky,{}\na,accept,,risky,{}\n".format(*payoffs)
    with pytest.raises(InvalidError, match=r"opposite sign.*--signs"):
        read(content)
    assert [row.payoff for row in read(content, signs="from-table")] == [
        -250,
        -410,
        30 if payoffs[2] else None,
    ]
    assert read(content, signs="as-written")[0].payoff == 250


def test_a_loss_that_was_recovered_is_no_wrong_sign(read):
    assert len(read(PRICED + "a,cheat,,risky,5\na,cheat,,risky,-100\n")) == 2


def test_two_currencies(read):
    with pytest.raises(InvalidError, match=r"more than one currency, such as '\$' and '¥'"):
        read(PRICED + "a,accept,,risky,$30\na,accept,,risky,¥4500\n")
    content = "user_id,response,offer,stake,Currency\na,skip,safe,30,USD\na,skip,safe,4500,JPY\n"
    with pytest.raises(InvalidError, match=r"'JPY' and 'USD'.*--ignore-column"):
        read(content)
    assert read(content, ignored=["currency"]) == read(content.replace("JPY", "usd"))


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "notes", [('"Rush" order', "ok"), ('"Rush', "ok"), ('"Rush', '5"'), ('5" pipe', '"')]
)
def test_a_stray_quote_swallows_no_row(load, separator, notes):
    content = "user_id,response,note\na,accept,{}\nb,cheat,{}\nc,skip,\n".format(*notes)
    rows, _, _ = load(content.replace(",", separator))
    assert [(row.line, row.user_id) for row in rows] == [(2, "a"), (3, "b"), (4, "c")]


def test_an_empty_time_column_hides_no_other(read):
    with pytest.raises(InvalidError, match="'created' seems to hold times"):
        read("user_id,response,observed_at,created\na,skip,,1773392400\n")


def test_a_currency_column_is_known_by_its_values(read):
    with pytest.raises(InvalidError, match="more than one currency"):
        read("user_id,response,stake,Währung\na,skip,30,EUR\na,skip,45,CHF\n")
