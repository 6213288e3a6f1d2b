"""Reading what the ledger signs, against keys that the verifier chose. This needs no store."""

import base64
import hashlib
import json

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from provenance.core import jsonio
from provenance.core.errors import ArgusError
from provenance.core.jsonio import JsonObject

FORMAT = 1
CHECKPOINT, EXPORT, BUNDLE = (f"argus-{kind}+jwt" for kind in ("checkpoint", "export", "bundle"))
Keys = dict[str, Ed25519PublicKey]


class Broken(ArgusError):
    """The ledger, an export or a bundle is not intact."""


class BadEntry(Broken):
    def __init__(self, index: int, fault: str) -> None:
        super().__init__(f"Entry {index} is the first bad one: {fault}.")
        self.index = index


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decode(text: str) -> bytes:
    """Strict, so that no changed character decodes to the same bytes."""
    data = base64.urlsafe_b64decode(text + "==")
    if encode(data) != text:
        raise ValueError("not base64url")
    return data


def keys_of(document: jsonio.Json) -> Keys:
    """From a JWK Set or one JWK, by RFC 7638 thumbprint."""
    try:
        public = [jwk["x"] for jwk in document.get("keys", [document]) if jwk["crv"] == "Ed25519"]
        keys = {_thumbprint(x): Ed25519PublicKey.from_public_bytes(decode(x)) for x in public}
    except (AttributeError, KeyError, TypeError, ValueError):
        keys = {}
    if not keys:
        raise ArgusError(
            "There is no Ed25519 public key here. Give a JWK Set, as from `argusweb ledger keys`."
        )
    return keys


def _thumbprint(x: str) -> str:
    members = json.dumps({"crv": "Ed25519", "kty": "OKP", "x": x}, separators=(",", ":"))
    return encode(hashlib.sha256(members.encode()).digest())


def verified(token: str, keys: Keys, kind: str) -> JsonObject:
    try:
        head, body, signature = token.split(".")
        header = json.loads(decode(head))
        if header["kid"] not in keys:
            raise Broken(f"A checkpoint is signed by a key that is not trusted here ({header['kid']!a:.60}).")
        keys[header["kid"]].verify(decode(signature), f"{head}.{body}".encode())
    except (AttributeError, InvalidSignature, KeyError, RecursionError, TypeError, ValueError):
        raise Broken("A checkpoint's signature is not valid.") from None
    claims: JsonObject = json.loads(decode(body))
    if header["typ"] != kind:
        raise Broken(f"A signed statement is an {header['typ']}, where an {kind} belongs.")
    if claims["format"] != FORMAT:
        raise Broken("This was written by a newer version of Argus. Upgrade to verify it.")
    return claims
