"""The URLs that Argus calls, and how a call's arguments fill one without leaving it."""

import re
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from provenance.core.canonical import as_text
from provenance.core.jsonio import Json, JsonObject
from provenance.core.templates import Scope, Slot, UnresolvedSlot, template

_PORTS = {"http": 80, "https": 443}
_URL = re.compile(
    r"https?://([A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*\.?|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?"
    r"([/?][A-Za-z0-9._~!$&'()*+,;=:@/?%\[\]-]*)?"
)
# Servers differ on when they decode and how they split, so encoding these would not be enough.
_LEAVES_A_SEGMENT = re.compile(r"[/\\%\x00-\x1f\x7f]|\A[.\s]*(;|\Z)")


def check_url(url: str) -> str:
    """Raises ValueError, worded for whoever wrote the URL, and without quoting it."""
    if not _URL.fullmatch(url):
        raise ValueError("a URL is https://HOST/PATH in ASCII, with no user name, space or fragment")
    origin(url)
    return url


def check_endpoint(text: str) -> str:
    parsed = template(text)
    if parsed.slots and (parsed.texts[0].count("/") < 3 or "?" in "".join(parsed.texts[:-1])):
        raise ValueError("a slot goes in the path: the host and the query are fixed")
    if any(slot.filter for slot in parsed.slots):
        raise ValueError("a slot in a URL takes no filter")
    check_url("x".join(parsed.texts))
    return text


def origin(url: str) -> str:
    """The scheme, host and port, in one spelling."""
    parts = urlsplit(url)
    host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    port = "" if parts.port in (None, _PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}"


def fill(endpoint: str, scope: Scope, *, has_body: bool) -> tuple[str, JsonObject | None]:
    """The URL and the body. An argument that the path does not use goes in the body, or else the query."""
    parsed = template(endpoint)
    segments = [_segment(slot, scope.value(slot)) for slot in parsed.slots]
    url = "".join(text + segment for text, segment in zip(parsed.texts, (*segments, ""), strict=True))
    used = {slot.name for slot in parsed.slots if slot.scope == "args"}
    rest = {name: value for name, value in scope.args.items() if name not in used}
    # Many frameworks merge the body with the query, so neither may repeat what the policy fixed.
    if fixed := sorted(rest.keys() & parse_qs(urlsplit(url).query, keep_blank_values=True)):
        raise UnresolvedSlot(Slot("args", fixed[0], None), "the policy fixes it")
    return (url, rest) if has_body else (_with_query(url, rest), None)


def _segment(slot: Slot, value: Json) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise UnresolvedSlot(slot, "it is missing, or is not text or a number")
    if _LEAVES_A_SEGMENT.search(text := as_text(value) if isinstance(value, float) else str(value)):
        raise UnresolvedSlot(slot, "it is not one segment of a path")
    return quote(text, safe="")


def _with_query(url: str, arguments: JsonObject) -> str:
    pairs = [
        (name, str(item) if type(item) is int else as_text(item))
        for name, value in arguments.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    return f"{url}{'&' if '?' in url else '?'}{urlencode(pairs, quote_via=quote)}" if pairs else url
