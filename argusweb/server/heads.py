"""A limit on a request's line and headers. The parser has none, and keeps all that it is sent."""

from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from approvals.api import problems

_MOST_BYTES = 64 * 2**10
_PROBLEM = problems.body(431, "too_large", "The request's line and headers are larger than 64 KiB.")
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
    b"content-type: %b\r\ncontent-length: %d\r\n\r\n%b"
    % (problems.MEDIA_TYPE.encode(), len(_PROBLEM), _PROBLEM)
)


class BoundedHeads(HttpToolsProtocol):
    """Counts what has arrived since the last piece that the parser handed on, so trailers are covered too."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._kept = 0

    def data_received(self, data: bytes) -> None:
        self._kept += len(data)
        super().data_received(data)
        if self._kept > _MOST_BYTES and not self.transport.is_closing():
            self.transport.write(_REFUSAL)
            self.transport.close()

    def on_headers_complete(self) -> None:
        self._kept = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._kept = 0
        super().on_body(body)
