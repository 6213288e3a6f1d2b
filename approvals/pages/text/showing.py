"""Text as HTML, or as plain text, with nothing in it invisible."""

from collections.abc import Callable, Iterator

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from approvals.pages.text.glyphs import Glyph, glyphs


def visible(value: object) -> SafeString:
    """Use this for every string that is not ours."""
    return mark_safe("".join(_pieces(str(value), escape, _marker)))  # noqa: S308


def spelt_out(value: object) -> str:
    """The same where markup cannot go: a title, an attribute, a drawing. It is not escaped yet."""
    return "".join(_pieces(str(value), str, lambda glyph: f"[{glyph.label}]"))


def clipped(text: str, most: int) -> str:
    """Keeps both ends, since a host or a command may end differently from how it begins."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[-((most - 1) // 2) :]}"


def _marker(glyph: Glyph) -> str:
    return format_html('<span class="glyph" title="{}">{}</span>', glyph.name, glyph.label)


def _pieces(text: str, plain: Callable[[str], str], marker: Callable[[Glyph], str]) -> Iterator[str]:
    reached = 0
    for glyph in glyphs(text):
        yield plain(text[reached : glyph.start])
        yield marker(glyph)
        reached = glyph.end
    yield plain(text[reached:])
