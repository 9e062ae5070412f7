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

_MOST_FED = 12


class Event(NamedTuple):
    """A session has one for each day that it ran, and a decision another for a later lead."""

    day: str
    """Empty where the page has no date."""
    is_decision: bool
    page: int
    is_first: bool = True
    is_last: bool = True


class Row(NamedTuple):
    event: Event
    page: PageRow
    title: str
    text: str
    entry: str = ""
    """The id of the entry at which a session's page opens."""
    fed: tuple[PageRow, ...] = ()


def all_events(index: Index) -> list[Event]:
    """The latest first."""
    events = []
    for page, made, worded in browsing.decision_days(index):
        is_revised = worded > made
        events.append(Event(made, True, page, is_last=not is_revised))
        events += [Event(worded, True, page, is_first=False)] * is_revised
    sessions = sorted(browsing.session_days(index), key=lambda found: (found[3], found[2]))
    # A long session goes on in further pages, which share its tag.
    days: dict[str, dict[str, int]] = defaultdict(dict)
    for day, page, path, _ in sessions:
        days[tag_in(path) or path].setdefault(day, page)
    for day, page, path, _ in reversed(sessions):
        if (own := days[tag_in(path) or path])[day] == page:
            events.append(Event(day, False, page, day == min(own), day == max(own)))
    return sorted(events, key=attrgetter("day"), reverse=True)


def by_week(site: Site, events: list[Event]) -> list[tuple[str, list[Row]]]:
    pages = lookup.pages_by_id(site.index, [event.page for event in events])
    rows = [(_decision if e.is_decision else _session)(site, e, pages[e.page]) for e in events]
    return [(week, list(run)) for week, run in groupby(rows, lambda row: _week_of(row.event.day))]


def _week_of(day: str) -> str:
    try:
        monday = (moment := date.fromisoformat(day)) - timedelta(moment.weekday())
    except ValueError:
        return "Undated"
    return f"Week of {monday.day} {monday:%B %Y}"


def _decision(site: Site, event: Event, page: PageRow) -> Row:
    text = page.lead if event.is_last else browsing.first_said_on(site.index, page.id, event.day)
    return Row(event, page, page.title, text)


def _session(site: Site, event: Event, page: PageRow) -> Row:
    fed = tuple(browsing.pages_fed(site.index, ledger_path(page.path), event.day, _MOST_FED))
    if event.is_first and event.is_last:  # one with no ledger may still be linked to
        fed = fed or tuple(site.neighbours(site.incoming.get(page.path, [])[:_MOST_FED]))
        return Row(event, page, page.title, page.lead, fed=fed)
    # The page's title may come from any of its days, and its outcome comes from the last.
    entries = browsing.entries_on(site.index, page.id, event.day)
    titles = [without_time(heading) for _, heading in entries] or [page.title]
    title = min(titles, key=lambda title: (title != page.title, title.startswith(DISCUSSION)))
    entry = "" if event.is_first or not entries else entries[0][0]
    return Row(event, page, title, page.lead * event.is_last, entry, fed)
