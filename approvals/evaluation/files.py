"""Files as people save them: perhaps gzipped, and never let grow past a bound."""

import gzip
import io
import zlib

from provenance.core.errors import ArgusError

MOST_UNPACKED = 32 * 2**20
_MOST_BRACKETS = 1_000_000
_GZIP = b"\x1f\x8b"
_ARCHIVES = (b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class InvalidFile(ArgusError):
    pass


def unpacked(data: bytes, most: int) -> bytes:
    """What this returns is not compressed, so no later reader can inflate it further."""
    if data.startswith(_GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InvalidFile("The gzip data is damaged or cut short.") from None
    if len(data) > most:
        raise InvalidFile(f"The file holds more than {most // 2**20} MiB once unpacked. Split it.")
    if data.startswith((_GZIP, *_ARCHIVES)) or data[257:262] == b"ustar":
        raise InvalidFile("The file is an archive, or is compressed twice. Give it plain, or gzipped once.")
    return data


def unpacked_upload(data: bytes) -> bytes:
    """Parsed JSON takes many times its own size when it is mostly brackets, so those are bounded too."""
    data = unpacked(data, MOST_UNPACKED)
    if data.count(b"{") + data.count(b"[") > _MOST_BRACKETS:
        raise InvalidFile(f"The file holds more than {_MOST_BRACKETS:,} objects and lists. Split it.")
    return data
