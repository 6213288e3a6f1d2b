"""Showing text that an agent or an attacker wrote: escaped, with nothing in it invisible."""

import unicodedata

import regex
from django import template
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

register = template.Library()

_HIDDEN = regex.compile(r"(?V1)([[\p{Default_Ignorable_Code_Point}\p{C}\p{Z}\u2800]--[ \n\t]])\1*+")


def _marker(found: regex.Match[str]) -> SafeString:
    character, count = found[1], len(found[0])
    name = unicodedata.name(character, "control or unassigned character")
    times = f" \N{MULTIPLICATION SIGN}{count}" if count > 1 else ""
    return format_html('<span class="glyph" title="{}">U+{}{}</span>', name, f"{ord(character):04X}", times)


@register.filter
def visible(value: object) -> SafeString:
    """Use this for every string that is not ours."""
    return mark_safe(_HIDDEN.sub(_marker, escape(str(value))))  # noqa: S308
