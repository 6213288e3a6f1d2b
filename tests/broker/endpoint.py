"""An HTTP server on loopback that keeps what it was sent and answers as a test says."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network

import trustme

LOOPBACK = [ip_network("127.0.0.1/32")]


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.request_seen = Request(self.command, self.path, self.headers, body)
        self.server.seen.append(self.request_seen)
        with suppress(OSError):
            self.server.answer(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def say(self, body=b"", status=200, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(data)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def listening(tls=None):
    """Set `answer` to a function of the handler. `seen` lists the requests."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.seen, server.answer = [], lambda handler: handler.say({"ok": True})
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def certified(folder, name="127.0.0.1"):
    """A server's TLS context, its certificate in DER, and the file of the authority that issued it."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate = authority.issue_cert(name)
    certificate.configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
    return context, der, str(folder / "ca.pem")
