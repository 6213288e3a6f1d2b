"""The network under one request: only addresses that the guard permits, and one deadline for it all."""

import hashlib
import socket
import ssl
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import httpcore
from django.conf import settings

from approvals.outbound import guard
from provenance.core.errors import ArgusError

_CHUNK = 2**14


class SendError(ArgusError):
    """The message is fixed wording of ours: it holds no URL, no secret and nothing that a server said."""


class NotSent(SendError):
    """No byte of the request left."""


class Unanswered(SendError):
    """The request may have arrived."""


def resolve(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


@lru_cache(maxsize=4)
def tls_context(ca_file: str) -> ssl.SSLContext:
    context = httpcore.default_ssl_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


class Line(httpcore.NetworkBackend):
    def __init__(self, *, seconds: float, encrypted: bool, pins: Sequence[str]) -> None:
        self._deadline, self._encrypted = time.monotonic() + seconds, encrypted
        self.pins = pins
        self.has_sent = False

    def time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise httpcore.TimeoutException
        return left

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        """Connects to the very address that was checked, so a name cannot change its answer in between."""
        addresses = self._permitted(host, port)
        for tried, address in enumerate(addresses):
            share = self.time_left() / (len(addresses) - tried)
            try:
                return _Stream(httpcore.SyncBackend().connect_tcp(address, port, share), self)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        raise NotSent("The server did not accept a connection.")

    def _permitted(self, host: str, port: int) -> list[str]:
        try:
            found = resolve(host, port)
        except (OSError, UnicodeError):
            raise NotSent("The host's name does not resolve.") from None
        allowed = settings.ARGUS_OUTBOUND_ALLOW
        if permitted := [one for one in found if guard.permits(one, allowed, encrypted=self._encrypted)]:
            return permitted
        if any(guard.permits(one, allowed) for one in found):
            raise NotSent("Plain http goes only to networks in ARGUS_OUTBOUND_ALLOW. Use https.")
        raise NotSent(guard.REFUSED)


class _Stream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, line: Line) -> None:
        self._stream, self._line = stream, line

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._line.time_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _CHUNK):
            left = self._line.time_left()
            self._line.has_sent = True
            self._stream.write(buffer[start : start + _CHUNK], left)

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        try:
            self._stream = self._stream.start_tls(ssl_context, server_hostname, self._line.time_left())
        except httpcore.ConnectError:
            raise NotSent("TLS failed: the certificate is not trusted, or is not for this host.") from None
        certificate = self._stream.get_extra_info("socket").getpeercert(binary_form=True)
        if self._line.pins and hashlib.sha256(certificate).hexdigest() not in self._line.pins:
            self.close()
            raise NotSent("The server's certificate is not a pinned one.")
        return self

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
