"""Moments, as epoch milliseconds and as the UTC text that pages hold."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

DAY_MS = 86_400_000
LAST_MOMENT = 253_402_300_799_000
"""The end of the year 9999, past which Python has no dates."""


def now_ms() -> int:
    return int(time.time() * 1000)


def timestamp(epoch_ms: int) -> str:
    """Such as 2026-04-18T16:40:00.000Z. These sort as text."""
    moment = datetime.fromtimestamp(epoch_ms // 1000, UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%S}.{epoch_ms % 1000:03}Z"


def day_of(epoch_ms: int) -> str:
    return timestamp(epoch_ms)[:10]


def minute_of(epoch_ms: int) -> str:
    """Such as 2026-04-18 16:40."""
    return timestamp(epoch_ms)[:16].replace("T", " ")


@lru_cache(maxsize=256)
def parse_moment(text: str) -> int | None:
    """Epoch milliseconds of an ISO date or time, which is UTC unless it names a zone."""
    try:
        return _epoch_of(text)
    except (ValueError, OverflowError):
        pass
    text = re.sub(r"\s*(?:utc|gmt|z)$", "Z", text.strip(), flags=re.IGNORECASE)
    text = re.sub(r"\s+(?=[+-]\d\d(?::?\d\d)?$)", "", text)
    if day := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)", text):
        text = f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}{text[day.end() :]}"
    try:
        return _epoch_of(text)
    except (ValueError, OverflowError):
        return None


def _epoch_of(text: str) -> int:
    moment = datetime.fromisoformat(text)
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return min(round(moment.timestamp() * 1000), LAST_MOMENT)
