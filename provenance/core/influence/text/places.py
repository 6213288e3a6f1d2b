"""Keys for email addresses and links: equal when they lead to the same place."""

import posixpath
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from provenance.core import addresses

COMMON_ENDINGS = (
    *("com", "org", "net", "edu", "gov", "io", "co", "ai", "app", "dev", "info", "biz", "xyz", "top", "site"),
    *("online", "shop", "cloud", "click", "ly", "me", "tv", "gg", "us", "uk", "de", "fr", "ch", "nl", "eu"),
    *("ru", "cn", "jp", "br", "au", "ca", "es", "it", "tk", "example", "invalid"),
)
"""Endings that make a bare name a host rather than a file."""
_WEB_PORTS = {"http": 80, "https": 443}
_PERCENT = re.compile(r"%([0-9a-fA-F]{2})")


class Link(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int | None
    """None for the scheme's own."""
    path: str
    rest: str
    """The query and the fragment."""


def parse_link(text: str) -> Link | None:
    try:
        host, parts = addresses.host(text), urlsplit(addresses.with_scheme(text.strip(" ")))
    except (addresses.Unresolved, ValueError):
        return None
    path = _PERCENT.sub(_unreserved, parts.path).replace("\\", "/")
    return Link(
        parts.scheme,
        parts.netloc.rpartition("@")[0],
        host,
        None if parts.port == _WEB_PORTS.get(parts.scheme) else parts.port,
        posixpath.normpath(path).rstrip("/") if path else "",
        ("?" + parts.query if parts.query else "") + ("#" + parts.fragment if parts.fragment else ""),
    )


def link_key(text: str) -> str | None:
    if not (link := parse_link(text)):
        return None
    scheme = "" if link.scheme in _WEB_PORTS else link.scheme
    user, port = link.user and link.user + "@", "" if link.port is None else f":{link.port}"
    return f"link {scheme}//{user}{link.host.removeprefix('www.')}{port}{link.path}{link.rest}"


def parse_emails(text: str) -> list[str]:
    try:
        return addresses.emails(text)
    except addresses.Unresolved:
        return []


def email_key(token: str) -> str | None:
    found = parse_emails(token)
    return f"mail {found[0]}" if len(found) == 1 else None


def _unreserved(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return (
        character
        if character.isascii() and (character.isalnum() or character in "-._~")
        else escape[0].upper()
    )
