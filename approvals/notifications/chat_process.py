"""The process that `chat` starts: one order on standard input, and the result as its exit status."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from approvals.outbound import guard


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    INVALID = 3
    REFUSED = 4


def _guard_sockets(allowed: guard.Networks) -> list[object]:
    """From here on, every connection is checked as it is made. The list gains each one that was refused."""
    refused: list[object] = []

    def check(event: str, details: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.sendto") and not guard.permits(str(details[1][0]), allowed):
            refused.append(details[1])
            raise PermissionError(guard.REFUSED)

    sys.addaudithook(check)
    return refused


@contextmanager
def _also_trusting(ca_file: str) -> Iterator[None]:
    import certifi

    with tempfile.TemporaryDirectory() as folder:
        if ca_file:
            bundle = Path(folder, "authorities.pem")
            bundle.write_bytes(b"\n".join(Path(path).read_bytes() for path in (certifi.where(), ca_file)))
            os.environ["REQUESTS_CA_BUNDLE"] = str(bundle)
        yield


def _main(order: dict[str, Any]) -> Exit:
    refused = _guard_sockets([ip_network(network) for network in order["allowed"]])
    import apprise

    asset = apprise.AppriseAsset(app_id="Argus", app_desc="Argus", image_url_mask="", image_url_logo="")
    service = apprise.Apprise.instantiate(order["url"], asset=asset)
    if service is None:
        return Exit.INVALID
    if order["message"] is None:
        return Exit.DONE
    with _also_trusting(order["ca_file"]):
        if apprise.Apprise(service).notify(**order["message"], body_format=apprise.NotifyFormat.TEXT):
            return Exit.DONE
    return Exit.REFUSED if refused else Exit.FAILED


if __name__ == "__main__":
    sys.exit(_main(json.load(sys.stdin)))
