"""For a service that receives an agent's call: proof that Argus let exactly this call through, once."""

import heapq
import math
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any

import httpx
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OKPKey
from pydantic import BaseModel, ConfigDict

from argus_client._errors import ArgusError, Unavailable
from argus_client._http import resolve_url
from argus_client._json import JsonObject, call_hash

__all__ = ["InvalidReceipt", "Receipt", "Verifier"]

_KIND = "argus-receipt+jwt"
_CLOCK_SKEW = 30
_KEYS_LAST = 300
_FETCH_GAP = 1


def _registry() -> jws.JWSRegistry:
    """joserfc warns of the name EdDSA because it leaves the curve open. Only Ed25519 keys are loaded here."""
    registry, algorithm = jws.JWSRegistry(algorithms=["EdDSA"]), copy(jws.JWSRegistry.algorithms["EdDSA"])
    algorithm.security_warning = None
    registry.algorithms = {"EdDSA": algorithm}
    return registry


_REGISTRY = _registry()


class InvalidReceipt(ArgusError):
    """`code` is one of signature, audience, expired, call_mismatch, observed and replayed."""


class Receipt(BaseModel):
    """A verified receipt's claims."""

    model_config = ConfigDict(frozen=True)

    sub: str | None = None
    """The requester."""
    act: dict[str, str]
    """`act["sub"]` is the agent."""
    aud: list[str]
    jti: str
    iat: int
    exp: int
    action: str
    operation_id: str
    digest: str
    call: str
    grants: list[dict[str, Any]]
    observed: str | None = None


class Verifier:
    """Accepts receipts for one recipient of the policy, `audience`.

    Keys come from the Argus at `url` (default ARGUS_URL), or from `jwks` with no network.
    `first_use(jti, keep_until)` must store an id atomically and say whether it was new. The default remembers
    within this process only. `accept_observed` lets in calls that a policy in observe mode would have stopped.
    """

    def __init__(
        self,
        audience: str,
        *,
        url: str | None = None,
        jwks: Mapping[str, Any] | None = None,
        first_use: Callable[[str, int], bool] | None = None,
        accept_observed: bool = False,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._audience, self._accept_observed = audience, accept_observed
        self._key = _FetchedKeys(resolve_url(url), tls).get if jwks is None else _keys(jwks).get
        self._first_use = first_use or _Remembered().first_use

    def verify(self, receipt: str | None, tool: str, arguments: JsonObject) -> Receipt:
        """Spends the receipt, or raises. Pass the call as the service will carry it out."""
        claims, now = self._signed(receipt or ""), time.time()
        if self._audience not in claims.aud:
            raise InvalidReceipt("This receipt is for another recipient.", "audience")
        if not claims.iat - _CLOCK_SKEW <= now < claims.exp + _CLOCK_SKEW:
            raise InvalidReceipt("This receipt has expired, or a clock is wrong.", "expired")
        if not _is_for(claims, tool, arguments):
            raise InvalidReceipt("This receipt is for another call.", "call_mismatch")
        if claims.observed and not self._accept_observed:
            raise InvalidReceipt("The policy only observed this call, and would have stopped it.", "observed")
        if not self._first_use(claims.jti, claims.exp + 2 * _CLOCK_SKEW):
            raise InvalidReceipt("This receipt has been used.", "replayed")
        return claims

    def _signed(self, receipt: str) -> Receipt:
        try:
            token = jws.extract_compact(receipt.encode(), registry=_REGISTRY)
            header = token.headers()
            key = self._key(header["kid"]) if header["typ"] == _KIND else None
            if key and jws.validate_compact(token, key, registry=_REGISTRY):
                return Receipt.model_validate_json(token.payload)
        except (JoseError, KeyError, RecursionError, TypeError, ValueError):
            pass
        raise InvalidReceipt("This is not a receipt that Argus signed.", "signature")


def _is_for(claims: Receipt, tool: str, arguments: JsonObject) -> bool:
    try:
        return claims.call == call_hash(tool, arguments)
    except (RecursionError, TypeError, ValueError, AttributeError):
        return False


def _keys(jwks: Mapping[str, Any]) -> dict[str, OKPKey]:
    return {key["kid"]: OKPKey.import_key(key) for key in jwks["keys"] if key.get("crv") == "Ed25519"}


class _FetchedKeys:
    """An unknown key id means a rotation or a forgery, so it causes a fetch, but one a second at most."""

    def __init__(self, url: str, tls: ssl.SSLContext | None) -> None:
        self._url, self._tls = f"{url}/.well-known/jwks.json", tls
        self._lock = threading.Lock()
        self._keys: dict[str, OKPKey] = {}
        self._tried = self._fetched = -math.inf

    def get(self, key_id: str) -> OKPKey | None:
        if key_id not in self._keys or self._is_stale():
            with self._lock:
                if time.monotonic() - self._tried >= _FETCH_GAP:
                    self._fetch()
        if self._is_stale():
            raise Unavailable("Argus's keys cannot be fetched, so no receipt can be checked.", "unavailable")
        return self._keys.get(key_id)

    def _is_stale(self) -> bool:
        return time.monotonic() - self._fetched > _KEYS_LAST

    def _fetch(self) -> None:
        with suppress(httpx.HTTPError, JoseError, AttributeError, KeyError, TypeError, ValueError):
            self._keys = _keys(httpx.get(self._url, verify=self._tls or True).raise_for_status().json())
            self._fetched = time.monotonic()
        self._tried = time.monotonic()


class _Remembered:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ids: set[str] = set()
        self._by_end: list[tuple[int, str]] = []

    def first_use(self, jti: str, keep_until: int) -> bool:
        with self._lock:
            while self._by_end and self._by_end[0][0] < time.time():
                self._ids.remove(heapq.heappop(self._by_end)[1])
            if jti in self._ids:
                return False
            self._ids.add(jti)
            heapq.heappush(self._by_end, (keep_until, jti))
            return True
