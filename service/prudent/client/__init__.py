"""The Python client: the API's methods, run either blocking or under asyncio."""

from prudent.client.audit import AuditMethods
from prudent.client.business import BusinessMethods
from prudent.client.drivers import Awaiting, Blocking, single
from prudent.client.games import GameMethods
from prudent.client.history import HistoryMethods
from prudent.client.keys import KeyMethods
from prudent.client.limits import LimitMethods
from prudent.client.protocol import Call
from prudent.client.scoring import ScoringMethods
from prudent.schemas.replies import Health

__all__ = ["AsyncClient", "Client"]


class Methods(
    ScoringMethods, HistoryMethods, GameMethods, LimitMethods, KeyMethods, BusinessMethods, AuditMethods
):
    """One for each route. A failure is a `PrudentError`. An `id` that is left out is generated."""

    @single
    def ready(self) -> Call[Health]:
        """Raises `UnavailableError` unless the service and its database can answer."""
        return Call("GET", "/readyz", Health)


class Client(Methods, Blocking):
    """A blocking client. Threads can share one.

    with Client("http://127.0.0.1:8000") as client:
        offer = client.recommend("banking", "alice").offer
        client.observe("banking", "alice", "accept", offer=offer)
    """


class AsyncClient(Methods, Awaiting):
    """The same methods for asyncio: `await` a call, and use `async for` on a list."""
