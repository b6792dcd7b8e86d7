"""Telling a caller on this machine from others, for a service with no keys."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from prudent.api.request import Request
from prudent.errors import AccessError, quoted

_PROXY_HEADERS = {b"forwarded", b"via", b"x-real-ip", b"x-client-ip", b"true-client-ip", b"cf-connecting-ip"}


class Locals:
    """Refuses what came through a proxy, or from a web page of another site."""

    def __init__(self, allowed_hosts: Iterable[str]) -> None:
        self._allowed = {"localhost", *(_host_name(f"//{host}") or host for host in allowed_hosts)}
        self._last_host: bytes | None = None
        self._last_names: set[bytes] = set()

    def check(self, request: Request) -> None:
        headers = request.headers
        # At its defaults nginx adds no header, but it speaks HTTP/1.0, as no client of today does.
        if request.version != "1.1" or not self._last_names.issuperset(headers):
            if request.version != "1.1" or any(n in _PROXY_HEADERS or b"x-forwarded-" in n for n in headers):
                raise AccessError(
                    "keys_required",
                    "Behind a proxy, or over HTTP/1.0, the service needs keys: set PRUDENT_ADMIN_KEYS",
                )
            self._last_names = {*headers, b"content-length", b"content-type"}
        host = headers.get(b"host", b"")
        if host != self._last_host:
            self._check_name("Host", host, prefix="//")
            self._last_host = host
        if b"origin" in headers:
            self._check_name("Origin", headers[b"origin"], prefix="")

    def _check_name(self, header: str, value: bytes, prefix: str) -> None:
        text = value.decode("latin-1")
        name = _host_name(prefix + text)
        try:
            local = name in self._allowed or ip_address(name or "").is_loopback
        except ValueError:
            local = False
        if not local:
            raise AccessError(
                f"foreign_{header.lower()}",
                f"With no keys set, the {header} {quoted(text)} is refused. "
                "Set PRUDENT_ADMIN_KEYS, or add the name to PRUDENT_ALLOWED_HOSTS",
            )


def _host_name(url: str) -> str | None:
    try:
        return None if "@" in url else urlsplit(url).hostname
    except ValueError:
        return None
