"""What Argus itself sends: brokered calls, webhooks, chat and email."""

import ipaddress
import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from argusweb import environment
from provenance.core.errors import ArgusError

_SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


def _smtp(url: str) -> dict[str, Any]:
    """Options for Django's SMTP backend."""
    try:
        parts = urlsplit(url)
        options = {"host": parts.hostname, "port": parts.port or _SMTP_PORTS[parts.scheme]}
    except (ValueError, KeyError):
        options = {}
    if not options.get("host") or parts.scheme not in _SMTP_PORTS:
        raise ArgusError(
            "ARGUS_SMTP_URL is smtps://, smtp+starttls:// or smtp://, then [USER:PASSWORD@]HOST."
        )
    if parts.password and parts.scheme == "smtp":
        raise ArgusError("ARGUS_SMTP_URL has a password, so it must be smtps:// or smtp+starttls://.")
    return options | {
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "use_tls": parts.scheme == "smtp+starttls",
        "use_ssl": parts.scheme == "smtps",
    }


try:
    ARGUS_OUTBOUND_ALLOW = [ipaddress.ip_network(word) for word in environment.words("ARGUS_OUTBOUND_ALLOW")]
except ValueError as error:
    raise ArgusError(f"ARGUS_OUTBOUND_ALLOW lists networks, as in 10.2.0.0/16: {error}.") from None

ARGUS_OUTBOUND_CA_FILE = os.environ.get("ARGUS_OUTBOUND_CA_FILE", "")
if ARGUS_OUTBOUND_CA_FILE and not Path(ARGUS_OUTBOUND_CA_FILE).is_file():
    raise ArgusError("ARGUS_OUTBOUND_CA_FILE must name a file of PEM certificates.")

ARGUS_SMTP = _smtp(os.environ["ARGUS_SMTP_URL"]) if os.environ.get("ARGUS_SMTP_URL") else None
ARGUS_EMAIL_FROM = os.environ.get("ARGUS_EMAIL_FROM", "")
if ARGUS_SMTP and "@" not in ARGUS_EMAIL_FROM:
    raise ArgusError("ARGUS_SMTP_URL needs ARGUS_EMAIL_FROM, the address that mail comes from.")
