"""The Python client: the API's methods, run either blocking or under asyncio."""

from prudent.client.audit import AuditMethods
from prudent.client.business import BusinessMethods
from prudent.client.drivers import Awaiting, Blocking
from prudent.client.keys import KeyMethods
from prudent.client.methods import Methods

__all__ = ["AsyncClient", "Client"]


class Client(Methods, KeyMethods, BusinessMethods, AuditMethods, Blocking):
    """A blocking client. Threads can share one.

    with Client("http://127.0.0.1:8000") as client:
        offer = client.recommend("banking", "alice").offer
        client.observe("banking", "alice", "accept", offer=offer)
    """


class AsyncClient(Methods, KeyMethods, BusinessMethods, AuditMethods, Awaiting):
    """The same methods for asyncio: `await` a call, and use `async for` on a list."""
