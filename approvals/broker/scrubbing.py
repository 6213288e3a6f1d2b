"""Taking secrets out of what an endpoint says, in the spellings in which servers echo them."""

import base64
import re
from collections.abc import Iterable, Iterator

MARK = "[secret]"
_PLAIN = re.compile("[A-Za-z0-9]+")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", " ": r"\+"}


def scrub(text: str, secrets: Iterable[str]) -> str:
    forms = {form for secret in secrets for form in _forms(secret)}
    # NUL lies between the characters when UTF-16 was read as UTF-8.
    dense = text.replace("\0", "")
    for form in sorted(forms, key=len, reverse=True):
        # No spelling changes a letter or a digit, and looking for those first is far quicker than the pattern.
        if max(_PLAIN.findall(form), key=len, default="") in dense:
            text = re.sub(r"\x00{0,3}".join(map(_spellings, form)), MARK, text)
    return text


def _forms(secret: str) -> Iterator[str]:
    data = secret.encode()
    yield from (secret, data.hex(), data.hex().upper())
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        for before in range(3):
            # Inside longer base64, these are the characters that the secret alone decides.
            start, end = -(-before * 4 // 3), (before + len(data)) * 4 // 3
            yield encode(bytes(before) + data).decode()[start:end]


def _spellings(character: str) -> str:
    if character.isalnum():
        return character
    code = ord(character)
    escapes = [rf"%(?:25)?{code:02x}", rf"\\{{1,4}}u{code:04x}", f"&#0*{code};", f"&#x0*{code:x};"]
    named = [_ENTITIES[character]] if character in _ENTITIES else []
    return f"(?i:{'|'.join([*escapes, *named])}|\\\\{{0,7}}{re.escape(character)})"
