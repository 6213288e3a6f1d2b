"""A small OpenID Connect provider on loopback. It signs in whoever `claims` describes."""

import hashlib
import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

KEY = RSAKey.generate_key(2048, {"kid": "one"})
CLIENT_ID, CLIENT_SECRET = "argus", "the-client-secret"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        getattr(self, url.path.rpartition("/")[2].replace("-", "_"))(dict(parse_qsl(url.query)))

    def openid_configuration(self, query):
        issuer = self.server.issuer
        endpoints = {
            f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")
        }
        self.answer({"issuer": issuer, "jwks_uri": f"{issuer}/jwks"} | endpoints | self.server.discovery)

    def jwks(self, query):
        self.answer({"keys": [KEY.as_dict(private=False)]})

    def userinfo(self, query):
        self.answer({"sub": self.server.claims["sub"]} | self.server.profile)

    def authorization(self, query):
        self.server.asked[code := secrets.token_hex()] = query
        self.send_response(302)
        self.send_header(
            "Location", f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
        )
        self.end_headers()

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.asked.pop(form["code"], {})
        challenge = (
            urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        )
        if (form["client_secret"], challenge) != (CLIENT_SECRET, asked.get("code_challenge")):
            return self.answer({"error": "invalid_grant"}, 400)
        usual = {
            "iss": self.server.issuer,
            "aud": CLIENT_ID,
            "exp": int(time.time()) + 60,
            "nonce": asked["nonce"],
        }
        id_token = jwt.encode({"alg": "RS256", "kid": "one"}, usual | self.server.claims, self.server.key)
        return self.answer({"access_token": "access", "token_type": "Bearer", "id_token": id_token})

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def providing():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        server.key, server.asked, server.discovery, server.claims, server.profile = KEY, {}, {}, {}, {}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
