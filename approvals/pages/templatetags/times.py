"""Times as a reviewer thinks of them. `live.js` keeps them current, in the same words."""

from datetime import datetime, timedelta

from django import template
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()
_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


@register.filter
def duration(length: timedelta) -> str:
    """Exact, as in 1 h 30 min."""
    left, parts = round(length.total_seconds()), []
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        parts += [f"{count} {unit}"] if count else []
    return " ".join(parts) or "0 s"


@register.filter
def moment(at: datetime) -> str:
    """As in "5 min ago" or "in 3 h"."""
    ahead = (at - timezone.now()).total_seconds()
    size, unit = next((pair for pair in _UNITS if abs(ahead) >= 2 * pair[0]), _UNITS[-1])
    length = f"{round(abs(ahead) / size)} {unit}"
    return format_html(
        '<time datetime="{}" title="{}" data-relative>{}</time>',
        at.isoformat(timespec="seconds"),
        f"{at:%Y-%m-%d %H:%M:%S} UTC",
        f"in {length}" if ahead > 0 else f"{length} ago",
    )
