"""Where the bars of a chart go. The dashboard's template draws them as SVG."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

_BARS = 30
_DAYS_OF_A_BAR = {1: "a day", 7: "a week", 30: "a month", 91: "a quarter", 365: "a year"}


class Bar(NamedTuple):
    percent: float
    label: str


class Chart(NamedTuple):
    bars: list[Bar]
    total: str
    peak: str
    start: str
    span: str


def chart(by_day: Mapping[str, float], shown: Callable[[float], str]) -> Chart | None:
    """Make bars up to today, wide enough to hold every day, unless all would be empty."""
    today, ages = datetime.now(UTC).date(), {}
    for day, value in by_day.items():
        with suppress(ValueError):
            ages[(today - date.fromisoformat(day)).days] = value
    if not any(ages.values()):
        return None
    days = next((n for n in _DAYS_OF_A_BAR if max(ages) < _BARS * n), max(_DAYS_OF_A_BAR))
    values = [0.0] * _BARS
    for age, value in ages.items():  # what a wrong clock dated goes into the bar at that end
        values[_BARS - 1 - min(max(age // days, 0), _BARS - 1)] += value
    first, peak = today - timedelta(_BARS * days - 1), max(values)
    starts = [first + timedelta(bar * days) for bar in range(_BARS)]
    bars = [
        Bar(value and max(2, round(100 * value / peak, 1)), f"{_short(start)}: {shown(value)}")
        for start, value in zip(starts, values, strict=True)
    ]
    return Chart(bars, shown(sum(values)), shown(peak), _short(first), _DAYS_OF_A_BAR[days])


def _short(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def dollars(amount: float) -> str:
    """Round to cents, but a small amount keeps its first two digits."""
    if not 0 < amount < 0.095:
        return f"${amount:,.2f}"
    return f"${float(f'{amount:.2g}'):.6f}".rstrip("0")
