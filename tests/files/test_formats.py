"""Every format gives the rows and ids of the clean CSV file."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pytest

from prudent.core.game import BANKING
from prudent.errors import InvalidError

SAMPLES = Path(__file__).with_name("samples")
CLEAN = (SAMPLES / "clean.csv").read_text(encoding="utf-8")
HEADER, *LINES = CLEAN.splitlines()
ITEMS = [dict(zip(HEADER.split(","), line.split(","), strict=True)) for line in LINES]
SHOP = BANKING.bare(features={"score": "number", "country": "category", "card": "id"})


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(folder, select):
    duckdb.sql(f"COPY (SELECT {select} FROM '{SAMPLES / 'clean.csv'}') TO '{folder / 'table.parquet'}'")
    return (folder / "table.parquet").read_bytes()


FORMATS = {
    "array": json.dumps(ITEMS, indent=1),
    "array on one long line": json.dumps([item | {"note": "x" * 400_000} for item in ITEMS]),
    "gzipped array": gzip.compress(json.dumps(ITEMS).encode()),
    "zip": zipped(**{"a/history.csv": CLEAN, "a/": "", "__MACOSX/a/._history.csv": "x"}),
    "long cell": CLEAN.replace("\n", f',"{"é, " * 100_000}"\n').replace(f'"{"é, " * 100_000}"', "note", 1),
    "long cell among blank lines": HEADER + ",note\n\n" + "".join(f"{x},{'y' * 900_000}\n" for x in LINES),
}


@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_formats(read, content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize(
    "time", ["observed_at", "make_timestamp(epoch_us(observed_at))::TIMESTAMP_NS", "epoch_ms(observed_at)"]
)
def test_parquet(read, tmp_path, time):
    content = parquet(tmp_path, f"user_id, response, {{'at': {time}}} AS made, [1] AS list")
    for saved in (content, zipped(table=content)):
        assert read(saved, columns={"observed_at": "made.at"}) == read(CLEAN)
    with pytest.raises(InvalidError, match="cut short or damaged"):
        read(content[:-20])


def test_a_workbook_keeps_its_numbers_dates_and_row_numbers(load):
    with pytest.raises(InvalidError, match=r"--sheet.*'Notes', 'Orders'"):
        load(SAMPLES / "two-sheets.xlsx")
    rows, _, faults = load(SAMPLES / "two-sheets.xlsx", sheet="orders", skip_bad_rows=True)
    assert [(row.user_id, row.payoff, row.observed_at) for row in rows] == [
        ("007", -12.5, datetime(2026, 3, 14, 11, 30, 5, tzinfo=UTC)),
        ("20417", 1.234, datetime(2026, 3, 13, 9, tzinfo=UTC)),
    ]
    assert [line for line, _ in faults] == [7]


def test_a_zip_of_several_files_is_refused(read):
    with pytest.raises(InvalidError, match=r"one file.*'a', 'b'"):
        read(zipped(a=CLEAN, b=CLEAN))


@pytest.mark.parametrize("separator", ",;\t|")
def test_columns_by_number(read, separator):
    content = "\n".join(LINES).replace(",", separator)
    assert read(content, columns={"user_id": "1", "response": "2", "observed_at": "3"}) == read(CLEAN)
    with pytest.raises(InvalidError, match="number them from 1"):
        read(content)


def test_numbers_in_a_first_row_are_no_header_and_in_a_header_are_names(read):
    assert len(read("1,2,skip\n2,2,cheat\n", columns={"user_id": "1", "response": "3"})) == 2
    assert [row.user_id for row in read("0,1\na,skip\n", columns={"user_id": "0", "response": "1"})] == ["a"]


def test_nested_fields_by_path(read):
    nested = [
        {"who": {"id": item["user_id"]}, "response": item["response"], "made": {"$date": item["observed_at"]}}
        for item in ITEMS
    ]
    for content in (json.dumps(nested), "\n".join(map(json.dumps, nested))):
        assert read(content, columns={"user_id": "who.id", "observed_at": "made.$date"}) == read(CLEAN)
        with pytest.raises(InvalidError, match=r"'made\.\$date' seems to hold times"):
            read(content, columns={"user_id": "who.id"})


def test_stakes_times_and_features(load):
    content = (
        "user_id;response;offer;date;Amount;Offered At;probability;Bureau;Country;card\n"
        "a;cheat;risky;14.03.2026;1.040,5 €;13.03.2026;0,25;640; NA ;007\n"
        "b;skip;safe;14.03.2026;;;;NULL;NULL;\n"
    )
    (a, b), summary, _ = load(content, game=SHOP, columns={"stake": "amount"}, features={"score": "Bureau"})
    assert (a.stake, a.offered_at.day, a.probability) == (1040.5, 13, 0.25)
    assert a.features == {"score": 640, "country": "NA", "card": "007"}
    assert (b.stake, b.offered_at, b.probability, set(b.features.values())) == (None, None, None, {None})
    assert (summary.columns["score"], summary.ignored_columns) == ("Bureau", [])


def test_features_in_json_may_be_nested_or_absent(load):
    [row], summary, _ = load(
        '{"user": 1, "response": "skip", "features": {"score": 1.234, "card": 17}}', SHOP
    )
    assert (row.features, summary.absent_features) == (
        {"score": 1.234, "country": None, "card": "17"},
        ["country"],
    )


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("stake", "0", "stake '0' should be a number above 0"),
        ("probability", "25", "probability '25' should be"),
        ("offered_at", "2026-03-15", "after its outcome"),
        ("score", "high", "feature score 'high' is not a number"),
        ("card", "4.51236E+15", "feature card.*rewrote"),
        ("country", "x" * 257, "feature country.*256"),
    ],
)
def test_bad_context_is_refused(read, column, cell, message):
    with pytest.raises(InvalidError, match=f"Line 2.*{message}"):
        read(f"user_id,response,date,{column}\na,skip,2026-03-14,{cell}\n", game=SHOP)
