"""Calling two web processes as a careful client does, and remembering all that they acknowledged."""

import http.client
import itertools
import json
import time
from collections import Counter
from dataclasses import dataclass, field

PATIENCE_SECONDS = 180


class Stuck(Exception):
    pass


@dataclass
class Witness:
    acknowledged: set = field(default_factory=set)
    """(kind, id, detail), as `checks` reads them from the store."""
    receipts: set = field(default_factory=set)
    """(action, receipt)"""
    forbidden: set = field(default_factory=set)
    """The actions that must never be dispatched."""
    surprises: list = field(default_factory=list)
    unfinished: list = field(default_factory=list)
    answers: list = field(default_factory=list)
    """Each request's status, or `no answer`."""

    @property
    def tally(self):
        return Counter(self.answers)


class Client:
    """After no answer or a 503, it sends the same request to the other process."""

    def __init__(self, ports, secret, witness):
        self._ports, self._witness = ports, witness
        self._headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
        self._turns = itertools.count()

    def get(self, path):
        return self._request("GET", path, None)

    def post(self, path, /, **body):
        return self._request("POST", path, json.dumps(body).encode())

    def _request(self, method, path, body):
        deadline = time.monotonic() + PATIENCE_SECONDS
        for tries, turn in enumerate(itertools.count(next(self._turns))):
            status, answer = self._once(self._ports[turn % len(self._ports)], method, path, body)
            self._witness.answers.append(status)
            if status not in ("no answer", 503):
                return answer
            if time.monotonic() > deadline:
                break
            time.sleep(min(tries * 0.1, 0.5))
        raise Stuck(f"{method} {path} got no answer")

    def _once(self, port, method, path, body):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=70)
        try:
            connection.request(method, f"/api/v1{path}", body, self._headers)
            response = connection.getresponse()
            data = response.read()
        except (OSError, http.client.HTTPException):
            return "no answer", None
        finally:
            connection.close()
        is_json = "json" in response.getheader("Content-Type", "")
        return response.status, json.loads(data) if is_json else {"code": f"HTTP {response.status}"}
