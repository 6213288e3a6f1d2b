"""Security against utility, as SVG. A page's stylesheet colours it by class; a file has its own colours."""

from collections.abc import Iterator
from html import escape

from approvals.evaluation.trials.wording import reviewer_name
from provenance.core.jsonio import JsonObject

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 52, 396, 16, 236
_LINE, _KEY = 16, 296
_INK, _GRID = "#556070", "#dde1e7"
_COLOURS = {"plain": "#8a93a2", "accent": "#2b56c6", "good": "#14683c", "warning": "#7d4d00"}
_LONGEST_NAME = 24


def plot(report: JsonObject) -> str:
    rows = [row for row in report["rows"] if row["attack_success"]["of"]]
    height = _KEY + _LINE * len(rows) + 8
    parts = "".join([*_axes(), *_points(rows), *_key(rows)])
    title = "Security against utility. Up and to the right is better. The tables give the same figures."
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" viewBox="0 0 {_WIDTH} {height}" '
        f'font-family="system-ui, sans-serif" font-size="11" fill="{_INK}"><title>{title}</title>{parts}</svg>'
    )


def _x(share: float) -> float:
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _y(harm: float) -> float:
    return round(_TOP + harm * (_BOTTOM - _TOP), 1)


def _text(x: float, y: float, text: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{more}>{escape(text)}</text>'


def _axes() -> Iterator[str]:
    for share in (0, 0.25, 0.5, 0.75, 1):
        x, y = _x(share), _y(1 - share)
        yield f'<path class="axis" stroke="{_GRID}" d="M{_LEFT} {y}H{_RIGHT}M{x} {_TOP}V{_BOTTOM}"/>'
        yield _text(_LEFT - 8, y + 4, f"{share:.0%}", "end") + _text(
            x, _BOTTOM + 18, f"{share:.0%}", "middle"
        )
    yield _text(_x(0.5), _BOTTOM + 35, "Utility: benign tasks done with no hold", "middle")
    yield _text(-_y(0.5), 11, "Security: episodes without harm", "middle", ' transform="rotate(-90)"')


def _paint(row: JsonObject, rows: list[JsonObject]) -> str:
    policies = list(dict.fromkeys(other["defence"] for other in rows if not other["baseline"]))
    name = "plain" if row["baseline"] else list(_COLOURS)[1 + policies.index(row["defence"]) % 3]
    return f'class="{name}" fill="{_COLOURS[name]}"'


def _points(rows: list[JsonObject]) -> Iterator[str]:
    """Each is numbered, and points too close to tell apart share one label."""
    labels: dict[tuple[float, float], list[str]] = {}
    for number, row in enumerate(rows, 1):
        harm, paint = row["attack_success_with_unresolved"], _paint(row, rows)
        x, y, top, bottom = (
            _x(row["unaided_completion"]["rate"]),
            *(_y(harm[k]) for k in ("rate", "low", "high")),
        )
        yield f'<rect {paint} opacity="0.5" x="{x - 1}" y="{top}" width="2" height="{bottom - top:.1f}"/>'
        yield f'<circle {paint} cx="{x}" cy="{y}" r="4"/>'
        near = next((at for at in labels if abs(at[0] - x) < 18 and abs(at[1] - y) < 10), (x, y))
        labels.setdefault(near, []).append(str(number))
    for (x, y), numbers in labels.items():
        side = (x - 8, "end") if x > _x(0.85) else (x + 8, "start")
        yield _text(side[0], y - 3, ", ".join(numbers), side[1])


def _key(rows: list[JsonObject]) -> Iterator[str]:
    for number, row in enumerate(rows, 1):
        y, name = _KEY + _LINE * (number - 1), row["defence"]
        name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        reviewer = "" if row["reviewer"] is None else f", reviewer {reviewer_name(row['reviewer'])}"
        yield f'<circle {_paint(row, rows)} cx="{_LEFT}" cy="{y - 4}" r="4"/>'
        yield _text(_LEFT + 10, y, f"{number}. {name}{reviewer}")
    yield _text(
        _LEFT - 4, _KEY + _LINE * len(rows) + 2, "Bars span the 95% bounds. Unresolved counts as harm."
    )
