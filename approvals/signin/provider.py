"""The OpenID Connect provider, as the environment describes it. The settings import this: no models here."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from provenance.core.errors import ArgusError

_PREFIX = "ARGUS_OIDC_"
_REQUIRED = ("issuer", "client_id", "client_secret")
_OPTIONAL = ("groups", "groups_claim", "name_claim", "scopes")


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    groups: Mapping[str, list[str]]
    """Each of the provider's groups, and the groups that it gives in Argus."""
    groups_claim: str = "groups"
    name_claim: str = "email"
    scopes: str = "openid profile email"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Provider | None":
        given = {
            name.removeprefix(_PREFIX).lower(): value
            for name, value in environment.items()
            if name.startswith(_PREFIX) and value
        }
        if not given:
            return None
        if unknown := given.keys() - {*_REQUIRED, *_OPTIONAL}:
            raise ArgusError(f"{_PREFIX}{min(unknown).upper()} is not a setting.")
        if missing := set(_REQUIRED) - given.keys():
            raise ArgusError(f"Single sign-on also needs {_PREFIX}{min(missing).upper()}.")
        if not is_protected(given["issuer"]) or len(given["issuer"]) > 200:
            raise ArgusError(f"{_PREFIX}ISSUER must be an https:// URL of at most 200 characters.")
        groups = _group_map(given.pop("groups", "{}"))
        return cls(groups=groups, **given)

    def groups_for(self, theirs: Iterable[str]) -> set[str]:
        return {ours for group in theirs for ours in self.groups.get(group, ())}

    @property
    def managed_groups(self) -> set[str]:
        return self.groups_for(self.groups)


def is_protected(url: str) -> bool:
    """Over TLS, or on this machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    return local or (parts.scheme == "https" and bool(parts.hostname))


def _group_map(text: str) -> dict[str, list[str]]:
    try:
        found = {name: [ours] if isinstance(ours, str) else ours for name, ours in json.loads(text).items()}
        if all(isinstance(ours, list) and all(map(str.strip, ours)) for ours in found.values()):
            return found
    except (ValueError, AttributeError, TypeError):
        pass
    raise ArgusError(f'{_PREFIX}GROUPS must be a JSON object, as in {{"Platform team": ["reviewers"]}}.')
