"""What a write reads must not grow with what is stored. These count rows, and time nothing."""

import asyncio
from datetime import timedelta

import pytest

from prudent.core.game import BANKING_PAYOFFS, Game
from prudent.errors import InvalidError
from prudent.schemas.requests import NewDecision, NewObservation, Paging
from prudent.scoring.engine import folds, ledger
from prudent.store import catalog, log
from prudent.store.backends.session import Session
from tests.scoring.playing import play, trust


@pytest.fixture
def rows_read(monkeypatch):
    """For each query, the number of rows that it returned."""
    counts, fetch = [], Session.fetch

    async def counting(session, query, **values):
        rows = await fetch(session, query, **values)
        counts.append(len(rows))
        return rows

    monkeypatch.setattr(Session, "fetch", counting)
    return counts


def test_a_lapse_reads_only_what_lapses(database_url, clock, rows_read):
    async def scenario(service, name, _):
        await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, decision_days=1, on_lapse="release"))
        await service.record_batch(name, trust(["u"]))
        await service.decide(name, "u", NewDecision())
        clock.advance(0.5)
        await asyncio.gather(*(service.decide(name, "u", NewDecision(stake=0.001)) for _ in range(300)))
        clock.advance(0.6)
        rows_read.clear()
        recorded, _ = await service.record(name, "u", NewObservation(response="skip", offer="safe"))
        assert recorded.recommendation.exposure == 30
        assert sum(rows_read) < 10

    play(database_url, scenario)


def test_a_long_log_is_folded_outside_the_transaction_and_then_from_a_bookmark(database_url, monkeypatch):
    monkeypatch.setattr(folds, "PAGE", 20)
    monkeypatch.setattr(folds, "TRAIL_BYTES", 1000)
    monkeypatch.setattr(ledger, "LONG_FOLD", 100)
    folded, read = [], log.next_evidence

    async def counting(session, *arguments, **options):
        outcomes, after = await read(session, *arguments, **options)
        folded.append((session, len(outcomes.response)))
        return outcomes, after

    monkeypatch.setattr(log, "next_evidence", counting)

    async def scenario(service, name, _):
        async def rows_folded_by_writer(sent):
            folded.clear()
            recorded, _ = await service.record(name, "u", sent)
            assert recorded.recommendation.observations == len((await history()).items)
            return sum(rows for session, rows in folded if session in writers)

        def history():
            return service.history(name, "u", Paging(limit=10_000))

        async def note_writer(session):
            writers.add(session)

        writers = set()
        await service.put_game(name, Game(payoffs=BANKING_PAYOFFS))
        await service.record_batch(name, trust(["u"], 2000))
        await service.record_batch(name, trust(["u"], 5))
        await asyncio.gather(*(service.database.near("u").write(note_writer) for _ in range(10)))
        late = (await history()).items[-1].observed_at - timedelta(microseconds=1)
        for _ in range(2):
            sent = NewObservation(response="cheat", learn_only=True, observed_at=late)
            assert 0 < await rows_folded_by_writer(sent) < 50
        await service.put_game(name, Game(payoffs=BANKING_PAYOFFS, model={"kind": "adaptive"}))
        assert await rows_folded_by_writer(NewObservation(response="skip", offer="safe")) < 50

    play(database_url, scenario)


def test_a_batch_is_bounded_by_the_size_of_its_profiles(database_url):
    async def scenario(service, name, _):
        responses = ["accept", *(f"r{n}" for n in range(63))]
        kinds = [{"weight": 1, "counts": dict.fromkeys(responses, 1)}] * 16
        track = {"newcomers": kinds, "changed": kinds}
        model = {"kind": "adaptive", **track, "after": dict.fromkeys(responses[:8], track)}
        await service.put_game(name, Game(payoffs={"a": dict.fromkeys(responses, 1)}, model=model))
        with pytest.raises(InvalidError, match=r"a batch takes \d+ users") as refusal:
            await service.record_batch(name, trust(range(4000), 1))
        assert refusal.value.status == 413
        assert (await service.record_batch(name, trust(range(4), 100))).created == 400

    play(database_url, scenario)


@pytest.mark.parametrize("values", [{}, {"nxet": 1}, {"next": 1, "more": 2}], ids=str)
def test_a_query_refuses_a_missing_or_unknown_parameter(database_url, values):
    async def scenario(service, _, __):
        async def misspelt(session):
            session.run(catalog._CHANGE, **values)

        with pytest.raises(TypeError, match=r"takes \['next'\]"):
            await service.database.write(misspelt)
        await service.record_batch("banking", trust(["u"], 1))

    play(database_url, scenario)
