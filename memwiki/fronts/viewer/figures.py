"""Where the bars of a chart and the lines of a link graph go. The templates draw them as SVG."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from memwiki.index.schema import PageRow

_BARS, _NODES, _ROW = 30, 12, 30
_SPANS = {
    1: "a day",
    7: "a week",
    14: "in two weeks",
    30: "a month",
    91: "a quarter",
    365: "a year",
}
"""The days that one bar may stand for."""


class Bar(NamedTuple):
    height: float
    """Out of 100."""
    label: str


class Chart(NamedTuple):
    bars: list[Bar]
    total: str
    peak: str
    start: str
    span: str


def chart(by_day: Mapping[str, float], shown: Callable[[float], str]) -> Chart | None:
    """Bars up to today, wide enough to hold every day. None where all would be empty."""
    today, ages = datetime.now(UTC).date(), {}
    for day, value in by_day.items():
        with suppress(ValueError):
            ages[(today - date.fromisoformat(day)).days] = value
    if not any(ages.values()):
        return None
    days = next((days for days in _SPANS if max(ages) < _BARS * days), max(_SPANS))
    values = [0.0] * _BARS
    for age, value in ages.items():  # what a wrong clock dated goes into the bar at that end
        values[_BARS - 1 - min(max(age // days, 0), _BARS - 1)] += value
    first, peak = today - timedelta(_BARS * days - 1), max(values)
    starts = [first + timedelta(bar * days) for bar in range(_BARS)]
    bars = [
        Bar(value and max(2, round(100 * value / peak, 1)), f"{_short(start)}: {shown(value)}")
        for start, value in zip(starts, values, strict=True)
    ]
    return Chart(bars, shown(sum(values)), shown(peak), _short(first), _SPANS[days])


def _short(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def dollars(amount: float) -> str:
    """In cents, but a small amount keeps its first two digits."""
    if not 0 < amount < 0.095:
        return f"${amount:,.2f}"
    return f"${float(f'{amount:.2g}'):.6f}".rstrip("0")


class Node(NamedTuple):
    page: PageRow
    y: int


class Graph(NamedTuple):
    left: list[Node]
    right: list[Node]
    height: int
    hidden: int


def graph(incoming: Sequence[PageRow], outgoing: Sequence[PageRow]) -> Graph:
    """Pages that link here go on the left, and those that are linked to on the right."""
    rows = min(max(len(incoming), len(outgoing)), _NODES)

    def column(pages: Sequence[PageRow]) -> list[Node]:
        top = (rows - len(pages) + 1) * _ROW // 2
        return [Node(page, top + n * _ROW) for n, page in enumerate(pages)]

    hidden = len(incoming[_NODES:]) + len(outgoing[_NODES:])
    return Graph(column(incoming[:_NODES]), column(outgoing[:_NODES]), rows * _ROW, hidden)
