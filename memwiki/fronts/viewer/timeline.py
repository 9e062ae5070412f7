"""Sessions and decisions by week. Under a day stands only what was so on that day."""

from collections import defaultdict
from datetime import date, timedelta
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from memwiki.fronts.viewer.site import Site
from memwiki.index import browsing, lookup
from memwiki.index.database import Index
from memwiki.index.schema import PageRow
from memwiki.wiki.names import ledger_path
from memwiki.wiki.sessions import DISCUSSION, tag_in, without_time

_MOST_FED, _MOST_REVISED = 12, 3


class DatedPage(NamedTuple):
    """A session has one for each day that it ran, and a decision for each day of a new claim."""

    day: str
    """It is empty where the page has no date."""
    is_decision: bool
    page: int
    is_first: bool
    is_last: bool


class TimelineRow(NamedTuple):
    event: DatedPage
    page: PageRow
    title: str
    texts: list[tuple[str, bool]]
    """Each comes with whether it has been superseded since."""
    entry: str = ""
    """A session's page opens at the entry with this id."""
    fed: tuple[PageRow, ...] = ()


def all_events(index: Index) -> list[DatedPage]:
    """The latest come first."""
    # A long session goes on in further pages, which share its tag.
    sessions = [
        (day, page, tag_in(path) or path) for day, page, path in browsing.session_days(index)
    ]
    events = _events(browsing.decision_days(index), is_decision=True)
    events += _events(sessions, is_decision=False)
    return sorted(events, key=attrgetter("day"), reverse=True)


def _events(found: list[tuple[str, int, str]], *, is_decision: bool) -> list[DatedPage]:
    pages_by_day: dict[str, dict[str, int]] = defaultdict(dict)
    for day, page, subject in found:
        pages_by_day[subject].setdefault(day, page)
    return [
        DatedPage(day, is_decision, page, day == min(days), day == max(days))
        for day, page, subject in reversed(found)
        if (days := pages_by_day[subject])[day] == page
    ]


def start_for(events: list[DatedPage], day: str, room: int) -> int:
    """Start with the day's whole week, unless that leaves no room for the day itself."""
    day = max(day, min((event.day for event in events if event.day), default=""))
    later = [event.day for event in events if event.day > day]
    in_its_week = sum(_week_of(other) == _week_of(day) for other in later)
    return len(later) - in_its_week if in_its_week < room else len(later)


def by_week(
    site: Site, events: list[DatedPage], start: int, end: int
) -> list[tuple[str, list[TimelineRow]]]:
    """A week that goes on before `start` or after `end` says so in its heading."""
    shown, beside = events[start:end], events[:start][-1:] + events[end:][:1]
    cut = {_week_of(event.day) for event in beside}
    pages = lookup.pages_by_id(site.index, [event.page for event in shown])
    rows = [(_decision if e.is_decision else _session)(site, e, pages[e.page]) for e in shown]
    weeks = groupby(rows, lambda row: _week_of(row.event.day))
    return [(f"{week}, in part" if week in cut else week, list(run)) for week, run in weeks]


def _week_of(day: str) -> str:
    try:
        monday = (moment := date.fromisoformat(day)) - timedelta(moment.weekday())
    except ValueError:
        return "Undated"
    return f"Week of {monday.day} {monday:%B %Y}"


def _decision(site: Site, event: DatedPage, page: PageRow) -> TimelineRow:
    if event.is_first and event.is_last and page.lead:
        return TimelineRow(event, page, page.title, [(page.lead, False)])
    texts = browsing.decided_on(site.index, page.id, event.day)
    return TimelineRow(event, page, page.title, texts[: 1 if event.is_first else _MOST_REVISED])


def _session(site: Site, event: DatedPage, page: PageRow) -> TimelineRow:
    fed = tuple(browsing.pages_fed(site.index, ledger_path(page.path), event.day, _MOST_FED))
    outcome = [(page.lead, False)] if page.lead and event.is_last else []
    if event.is_first and event.is_last:  # one with no ledger may still be linked to
        fed = fed or tuple(site.neighbours(site.incoming.get(page.path, [])[:_MOST_FED]))
        return TimelineRow(event, page, page.title, outcome, fed=fed)
    # The page's title may come from any of its days, and its outcome comes from the last.
    entries = browsing.entries_on(site.index, page.id, event.day)
    titles = [without_time(heading) for _, heading in entries] or [page.title]
    title = min(titles, key=lambda title: (title != page.title, title.startswith(DISCUSSION)))
    entry = "" if event.is_first or not entries else entries[0][0]
    return TimelineRow(event, page, title, outcome, entry, fed)
