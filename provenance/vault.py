"""Encryption and keyed hashes at rest, under keys derived from the master key."""

import hashlib
import hmac
import json
import os
from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV
from django.conf import settings

from provenance.core.errors import ArgusError
from provenance.core.jsonio import Json

_FORMAT = b"\x01"


class WrongKey(ArgusError):
    pass


@lru_cache(maxsize=64)
def _subkey(master: bytes, purpose: bytes) -> bytes:
    return hmac.digest(master, b"argus/" + purpose, "sha256")


@lru_cache(maxsize=2)
def _cipher(master: bytes) -> AESGCMSIV:
    # One key seals every row for years, so the mode must survive a repeated random nonce.
    return AESGCMSIV(_subkey(master, b"seal"))


def derived_key(purpose: bytes) -> bytes:
    return _subkey(settings.ARGUS_MASTER_KEY, purpose)


def seal(data: bytes) -> bytes:
    nonce = os.urandom(12)
    return _FORMAT + nonce + _cipher(settings.ARGUS_MASTER_KEY).encrypt(nonce, data, _FORMAT)


def unseal(sealed: bytes) -> bytes:
    try:
        return _cipher(settings.ARGUS_MASTER_KEY).decrypt(sealed[1:13], sealed[13:], sealed[:1])
    except (InvalidTag, ValueError):
        raise WrongKey(
            "Stored content does not open: it was changed, or the master key is another."
        ) from None


def keyed(purpose: str, *parts: Json) -> str:
    """A hash to look content up by, which cannot be guessed at without the key."""
    message = json.dumps([purpose, *parts]).encode()
    return hmac.digest(_subkey(settings.ARGUS_MASTER_KEY, b"index"), message, "sha256")[:16].hex()


def secret_hash(secret: str) -> str:
    """For keys and tokens, which are random and so need no stretching."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
