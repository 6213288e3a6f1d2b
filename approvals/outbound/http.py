"""One HTTP request through the guard. It follows no redirect, uses no proxy and never retries."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlsplit

import httpcore
from django.conf import settings

from approvals.outbound.connecting import Line, NotSent, SendError, Unanswered, tls_context
from provenance.core import jsonio
from provenance.core.jsonio import JsonObject

__all__ = ["Answer", "NotSent", "SendError", "Unanswered", "request"]

_FAULTS = (httpcore.TimeoutException, httpcore.NetworkError, httpcore.ProtocolError, OSError)


@dataclass(frozen=True)
class Answer:
    status: int
    text: str | None
    """None if the body was too large, compressed, or cut short."""

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    def as_object(self) -> JsonObject:
        """Empty unless the body is a JSON object."""
        with suppress(jsonio.InvalidJson):
            if isinstance(value := jsonio.loads(self.text or ""), dict):
                return value
        return {}


def request(
    method: str,
    url: str,
    *,
    seconds: float,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    pins: Sequence[str] = (),
    most_bytes: int = 2**18,
) -> Answer:
    """Raises NotSent or Unanswered. `seconds` bounds the whole exchange, however slowly it trickles."""
    line = Line(seconds=seconds, encrypted=url.startswith("https://"), pins=pins)
    fixed = {"Host": urlsplit(url).netloc, "User-Agent": "Argus", "Accept-Encoding": "identity"}
    try:
        with (
            httpcore.ConnectionPool(
                tls_context(settings.ARGUS_OUTBOUND_CA_FILE), network_backend=line
            ) as pool,
            pool.stream(method, url, headers=list({**fixed, **(headers or {})}.items()), content=body) as got,
        ):
            return Answer(got.status, _text(got, most_bytes))
    except _FAULTS as error:
        slow = isinstance(error, httpcore.TimeoutException)
        cause = "The server did not answer in time." if slow else "The connection broke."
        raise (Unanswered if line.has_sent else NotSent)(cause) from None


def _text(response: httpcore.Response, most_bytes: int) -> str | None:
    headers, body = Message(), bytearray()
    for name, value in response.headers:
        headers[name.decode("latin-1")] = value.decode("ascii", "replace")
    if headers.get("Content-Encoding", "identity").lower() != "identity":
        return None
    try:
        for chunk in response.iter_stream():
            body += chunk
            if len(body) > most_bytes:
                return None
    except _FAULTS:
        return None
    return _decoded(body, headers.get_content_charset("utf-8"))


def _decoded(body: bytearray, charset: str) -> str:
    try:
        text = body.decode(charset, "replace")
    except (LookupError, ValueError):
        text = body.decode("utf-8", "replace")
    return str(jsonio.without_surrogates(text.removeprefix("\ufeff")))
