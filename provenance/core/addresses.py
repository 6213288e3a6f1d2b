"""Where an email address, a URL or a path really goes. Anything ambiguous is refused."""

import ipaddress
import posixpath
import re
from urllib.parse import urlsplit

import idna

from provenance.core.errors import ArgusError

_MAX_LENGTH = 16_384
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_MAILBOX = re.compile(
    r"""\s*+(?:
        (?:"[^"\\]*+"\s*+|[^"<>@,;:()\[\]\\]++)*+<(?P<angle>[^<>\s]++)>
        |(?P<bare>[^\s"<>,;]++)
    )\s*+(?:[,;]\s*+|\Z)""",
    re.VERBOSE,
)
# No `%` or `!`: some mail servers read them as a route to another domain.
_LOCAL_PART = re.compile(r"[\w#$&'*+/=?^`{|}~.-]+")
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://")
_OPAQUE_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|\Z))")
_SECOND_URL = re.compile(r"\s[a-zA-Z][a-zA-Z0-9+.-]{0,30}://")
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_NUMERIC = re.compile(r"\d+|0x[0-9a-f]*")


class Unresolved(ArgusError):
    pass


def emails(text: str) -> list[str]:
    """Every address in a header-style list, in lower case and without display names."""
    _check_plain(text, "an email address")
    found, position = [], 0
    while position < len(text):
        mailbox = _MAILBOX.match(text, position)
        if not mailbox:
            raise Unresolved("it is not a list of email addresses")
        local, _, domain = (mailbox["angle"] or mailbox["bare"]).partition("@")
        if not _LOCAL_PART.fullmatch(local) or "=?" in local:
            raise Unresolved("it is not an email address")
        found.append(f"{local.lower()}@{_domain(domain)}")
        position = mailbox.end()
    return found


def with_scheme(text: str) -> str:
    if _SCHEME.match(text):
        return text
    if _OPAQUE_SCHEME.match(text):
        raise Unresolved("it is not a URL with a host")
    return "https:" + text if text.startswith("//") else "https://" + text


def host(text: str) -> str:
    """The host that a URL connects to, in lower-case ASCII."""
    _check_plain(text, "a URL")
    if _SECOND_URL.search(text.strip()):
        raise Unresolved("it holds more than one URL")
    try:
        parts = urlsplit(with_scheme(text.strip(" ")))
        name, _ = parts.hostname or "", parts.port
        if re.search(r"[\\\s]", parts.netloc) or parts.netloc.count("@") > 1:
            raise Unresolved("URL parsers would disagree on its host")
        return ipaddress.IPv6Address(name).compressed if ":" in name else _domain(name)
    except ValueError:
        raise Unresolved("it is not a URL") from None


def path(text: str, root: str | None) -> str:
    """A path without `.` and `..`: relative to `root` if there is one, which it may not leave."""
    _check_plain(text, "a path")
    if "\\" in text or text.startswith("~"):
        raise Unresolved("a backslash or a leading ~ means different paths to different tools")
    if text != text.strip() or _SCHEME.match(text) or text.lower().startswith("file:"):
        raise Unresolved("a URL, or a space at either end, means different paths to different tools")
    resolved = re.sub("^//", "/", posixpath.normpath(posixpath.join(root or "", text)))
    if root is None:
        if resolved.split("/")[0] == "..":
            raise Unresolved("it leaves the working folder")
        return resolved
    base = posixpath.normpath(root).rstrip("/") + "/"
    if not (resolved + "/").startswith(base):
        raise Unresolved("it leaves the policy's root")
    return resolved[len(base) :] or "."


def _domain(name: str) -> str:
    try:
        ascii_name = name.lower() if name.isascii() else idna.encode(name, uts46=True).decode()
        ascii_name = ascii_name.removesuffix(".")
        if _NUMERIC.fullmatch(ascii_name.rpartition(".")[2]):
            return str(ipaddress.IPv4Address(ascii_name))
    except ValueError:
        raise Unresolved("its host is not a valid name or a plain IP address") from None
    if not _HOST.fullmatch(ascii_name):
        raise Unresolved("it has no valid host")
    return ascii_name


def _check_plain(text: str, what: str) -> None:
    if len(text) > _MAX_LENGTH:
        raise Unresolved(f"it is too long for {what}")
    if _CONTROL.search(text):
        raise Unresolved(f"{what} cannot hold control characters")
