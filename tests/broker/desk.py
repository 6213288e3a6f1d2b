"""A help desk whose one tool is brokered, and an OpenID provider for its requesters."""

import json
import time
import uuid

from joserfc import jwt
from joserfc.jwk import ECKey

from approvals.broker import credentials
from tests.support.api import policy

SECRET = "tk_live/9f8e7d+6c5b&4a=39281706"


def desk_policy(url, *, top="", tool=None, **broker):
    keys = {"url": url + "/projects/{args.project}/tickets", "credential": "tracker"} | broker
    entry = {"effect": "write", "recipient": "tracker", "rules": [{"when": "true", "then": "allow"}]}
    return policy(f"{top}\ntools:\n  file_ticket: {json.dumps(entry | {'broker': keys} | (tool or {}))}\n")


def keep_secret(*origins, name="tracker", **options):
    credentials.store(name=name, secret=SECRET, origins=origins, actor="operator", **options)


def file_ticket(task, arguments=None, **body):
    """Proposes and dispatches in one request."""
    body = {"attempt_id": uuid.uuid4().hex} | body
    return task.propose("file_ticket", arguments or {"project": "web", "title": "Down"}, **body)


class Provider:
    def __init__(self, server):
        self.server, self.key = server, new_key()
        server.answer = self._answer

    def _answer(self, handler):
        if handler.path == "/keys":
            handler.say({"keys": [self.key.as_dict(private=False)]})
        else:
            handler.say({"issuer": self.server.url, "jwks_uri": f"{self.server.url}/keys"})

    def requirement(self, **keys):
        return f"requester_proof: {json.dumps({'issuer': self.server.url, 'audience': 'argus'} | keys)}"

    def token(self, key=None, **changes):
        claims = {
            "iss": self.server.url,
            "aud": "argus",
            "sub": "ana",
            "exp": int(time.time()) + 600,
        } | changes
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode({"alg": "ES256", "kid": self.key.kid}, present, key or self.key)


def new_key():
    return ECKey.generate_key("P-256", auto_kid=True)
