import csv
import io
from datetime import UTC, datetime, timedelta

import orjson
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from prudent.core.game import BANKING
from prudent.errors import InvalidError
from prudent.files.export import write
from prudent.files.pages import log_query
from prudent.files.scratch import open_scratch
from prudent.files.target import open_output
from prudent.schemas.values import to_micros

NOW = datetime(2026, 12, 1, tzinfo=UTC)
GAME = BANKING.bare(features={"=a/b": "number", 'it\'s "x", $1': "category", "Date": "id"})

awkward = st.text("=+-@'\", ;|.01eE{a\ufeff\u00a0\u2028\uff1d", min_size=1, max_size=5)
texts = (
    awkward
    | st.sampled_from(["NULL", "\\N", "nan", "12.0", "1e+5", "1,000"])
    | st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1, max_size=8)
)
amounts = st.floats(-1e12, 1e12) | st.sampled_from([1.234, 12.345, 1.234e-07])
outcomes = (
    st.just((None, None))
    | st.just((None, -5.0))
    | st.tuples(st.sampled_from(["risky", "gone", "-10%", "'=a", 'a "b", c', "None"]), amounts)
)
times = st.sampled_from([NOW, NOW - timedelta(days=1)]) | st.datetimes(
    max_value=NOW.replace(tzinfo=None), timezones=st.just(UTC)
)


def observation(user_id, id, response="skip", outcome=(None, None), at=NOW, chance=None, values=(None,) * 3):
    """As the tests' `Row`, without its line."""
    features = dict(zip(GAME.features, values, strict=True))
    return user_id, id, response, *outcome, at, 2.125, at, chance, features


logs = st.lists(
    st.builds(
        observation,
        st.just("a") | texts.filter(lambda text: text not in (".", "..")),
        texts,
        st.sampled_from(BANKING.responses),
        outcomes,
        times,
        st.none() | st.floats(1e-9, 1),
        st.tuples(st.none() | amounts, st.none() | texts, st.none() | texts),
    ),
    min_size=1,
    max_size=12,
    unique_by=lambda row: row[:2],
).map(lambda rows: sorted(rows, key=lambda row: (row[0], row[5])))

# Each example opens two databases, so shrinking a failure would take minutes.
quickly = settings(
    max_examples=15, phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck)
)


def page(log):
    names = "user_id id response offer payoff observed_at stake offered_at probability features".split()  # noqa: SIM905
    block = dict(zip(names, zip(*log, strict=True), strict=True))
    block |= {
        name: [to_micros(row[5]) for row in log] for name in ("observed_at", "offered_at", "recorded_at")
    }
    return orjson.dumps({"items": [block]}).decode()


def export(pages, format, out):
    with open_scratch() as scratch:
        write(scratch, pages, log_query(GAME), format, out)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl.gz", "log.parquet"])
@quickly
@given(log=logs)
# Times that fall from one user to the next do not make an export a file that runs newest first.
@example(log=[observation("a", "1"), *(observation("b", id, at=NOW - timedelta(1)) for id in "12")])
def test_an_export_reads_back_exactly(tmp_path, read, name, log):
    with open_output(tmp_path / name) as out:
        export([page(log)], name.split(".")[1], out)
    assert [row[1:] for row in read(tmp_path / name, game=GAME)] == log


@quickly
@given(log=logs)
def test_no_text_cell_starts_like_a_formula(log):
    export([page(log)], "csv", out := io.BytesIO())
    header, *rows = csv.reader(io.StringIO(out.getvalue().decode()))
    for cell in (*header, *(row[place] for row in rows for place in (0, 1, 3, -2, -1))):
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))


def broken_log():
    yield from (page([observation("alice", f"{n}-{m}") for m in range(10)]) for n in range(3))
    raise KeyboardInterrupt


@pytest.mark.parametrize(("format", "line"), [("csv", 22), ("jsonl", 21)])
def test_an_interrupted_stream_does_not_read_as_whole(read, format, line):
    with pytest.raises(KeyboardInterrupt):
        export(broken_log(), format, out := io.BytesIO())
    with pytest.raises(InvalidError, match=f"Line {line}"):
        read(out.getvalue(), game=GAME)


def test_a_file_is_replaced_only_by_a_whole_one_and_stays_private(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("yesterday")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), open_output(path) as out:
        export(broken_log(), "csv", out)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("yesterday", [path])
    with open_output(path) as out:
        out.write(b"today")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("today", 0o600)
