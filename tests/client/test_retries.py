"""A real service behind a transport that loses requests and replies."""

import asyncio

import httpx
import pytest

from prudent import (
    AsyncClient,
    Client,
    ConflictError,
    InvalidError,
    NotFoundError,
    PrudentError,
    UnavailableError,
)
from prudent.client import drivers
from prudent.core.game import BANKING_PAYOFFS

EDIT = {"payoffs": BANKING_PAYOFFS, "decision_days": 7}


def half_a_body():
    yield b'{"obser'
    raise httpx.RemoteProtocolError("peer closed connection without sending complete message body")


class Faulty(httpx.HTTPTransport):
    """Each fault takes one attempt: an error before sending, a proxy's reply, or a reply lost or cut."""

    def __init__(self, *faults, meanwhile=lambda: None):
        super().__init__()
        self.faults, self.meanwhile, self.attempts = list(faults), meanwhile, 0

    def handle_request(self, request):
        self.attempts += 1
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, Exception):
            raise fault
        if isinstance(fault, httpx.Response):
            return fault
        response = super().handle_request(request)
        if fault == "lost":
            response.close()
            self.meanwhile()
            raise httpx.ReadTimeout("timed out")
        if fault == "cut":
            response.close()
            return httpx.Response(response.status_code, headers=response.headers, content=half_a_body())
        return response


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(drivers, "sleep", waits.append)
    return waits


@pytest.fixture
def through(server):
    return lambda *faults, **options: Client(server.url, transport=Faulty(*faults, **options))


def test_a_write_whose_reply_is_lost_happens_once(through, game):
    recorded = through("lost", "lost", "cut").observe(game, "alice", "accept", offer="risky")
    through("lost").observe_many(game, [{"user_id": "alice", "response": "accept", "offer": "normal"}])
    decided = through("lost").decide(game, "alice", offers=["normal"])
    corrected = through("lost").correct(game, "alice", recorded.observation.id, "cheat")
    after = corrected.recommendation
    assert (after.observations, after.balance, after.exposure) == (2, -90, 30)
    assert len(corrected.observation.replaced) == 1
    assert through("lost").void(game, "alice", decided.decision.id).recommendation.exposure == 0


def test_a_retried_correction_does_not_undo_one_that_came_meanwhile(through, game):
    def relabel():
        through().correct(game, "alice", "x", "skip")

    through().observe(game, "alice", "accept", offer="risky", id="x")
    assert (
        through("lost", meanwhile=relabel).correct(game, "alice", "x", "cheat").observation.response == "skip"
    )
    through().correct(game, "alice", "x", "cheat", key='dispute "é"')
    relabel()
    assert through().correct(game, "alice", "x", "cheat", key='dispute "é"').observation.response == "skip"


def test_a_delete_whose_reply_is_lost_succeeds(through, game):
    through().observe(game, "alice", "skip", learn_only=True)
    through().put_override(game, "alice", offers=[], reason="Fraud")
    through("lost").delete_override(game, "alice")
    through("lost").erase(game, "alice")
    with pytest.raises(NotFoundError):
        through(httpx.ConnectError("refused")).erase(game, "alice")
    through("lost").delete_game(game, if_revision=1)
    with pytest.raises(NotFoundError):
        through().get_game(game)


def test_a_guarded_put_is_not_refused_for_its_own_change(through, game):
    assert through("lost").put_game(game, EDIT, if_revision=1).revision == 2
    assert through("lost").put_game(f"{game}-new", EDIT, if_revision=0).revision == 1


def test_a_guarded_put_is_refused_for_anothers_change(through, game):
    def edit():
        through().put_game(game, {**EDIT, "decision_days": 9})

    with pytest.raises(ConflictError):
        through("lost", meanwhile=edit).put_game(game, EDIT, if_revision=1)
    assert through().get_game(game).decision_days == 9


def test_waits_grow_and_heed_retry_after(through, waits):
    busy = httpx.Response(503, headers={"Retry-After": "7"})
    assert through(httpx.Response(502), httpx.ReadError(""), busy).ready().status == "ok"
    assert 0.1 <= waits[0] <= 0.2 <= waits[1] <= 0.4
    assert 7 < waits[2] < 8


def test_retries_end(server, waits):
    transport = Faulty(*[httpx.ConnectError("refused")] * 9)
    with pytest.raises(UnavailableError, match="prudent serve") as failure:
        Client(server.url.replace("//", "//me:secret@"), transport=transport, retries=2).ready()
    assert (transport.attempts, len(waits)) == (3, 2)
    assert "secret" not in str(failure.value)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (httpx.Response(503, headers={"Retry-After": "3600"}), UnavailableError),
        (httpx.Response(500), PrudentError),
        (httpx.Response(404, text="<h1>Not here</h1>"), PrudentError),
        (httpx.Response(200, text="<h1>Sign in</h1>"), PrudentError),
    ],
)
def test_what_waiting_cannot_cure_fails_at_once(through, waits, reply, kind):
    with pytest.raises(PrudentError) as failure:
        through(reply).ready()
    assert (type(failure.value), waits) == (kind, [])


def test_the_async_client_retries_too(server, game):
    class LosesFirstReply(httpx.AsyncHTTPTransport):
        lost = False

        async def handle_async_request(self, request):
            response = await super().handle_async_request(request)
            if self.lost:
                return response
            self.lost = True
            await response.aclose()
            raise httpx.ReadError("reset")

    async def observe():
        async with AsyncClient(server.url, transport=LosesFirstReply()) as client:
            return await client.observe(game, "alice", "accept", offer="risky")

    assert asyncio.run(observe()).recommendation.balance == 30


@pytest.mark.parametrize(
    "options", [{"url": "localhost:8000"}, {"url": "http://x:y"}, {"api_key": "a\nsecret"}]
)
def test_bad_settings_are_refused_without_being_echoed(options):
    with pytest.raises(InvalidError) as refusal:
        Client(**options)
    assert "secret" not in str(refusal.value)
