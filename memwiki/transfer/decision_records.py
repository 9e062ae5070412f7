"""Know an architecture decision record, as adr-tools and MADR write them, by its status."""

import re

from memwiki.wiki.body import is_under
from memwiki.wiki.claims import plain
from memwiki.wiki.page import Page

_STATUSES = {
    **dict.fromkeys(("proposed", "draft"), "proposed"),
    **dict.fromkeys(("accepted", "approved", "adopted"), "accepted"),
    # The format has one status for all that does not hold. The record's own word stays beside it.
    **dict.fromkeys(
        ("superseded", "superceded", "rejected", "deprecated", "withdrawn"), "superseded"
    ),
}
_NAMED = re.compile(r"(?i)[-*_ ]*status[*_]*:(.*)")
_PARTS = ("context", "decision", "considered options")


def decision_status(page: Page) -> str:
    """It is empty for a page that is no decision record."""
    headings = [block.section[-1].casefold() for block in page.blocks if block.section]
    is_filed = re.match(r"(?i)(?:adr[-_]?)?\d{3,4}[-_](?!\d\d-)", page.path.rpartition("/")[2])
    if not is_filed and not any(heading.startswith(_PARTS) for heading in headings):
        return ""
    lines = [b.source for b in page.blocks if b.is_filled and is_under(b.section, "Status")]
    lines += [found[1] for b in page.blocks if not b.section and (found := _NAMED.match(b.source))]
    words = (
        re.findall(r"[a-z]+", plain(line).lower())[:1]
        for line in [page.head.text("status"), *lines]
    )
    said = {_STATUSES.get(word) for first in words for word in first}
    # adr-tools may add "Superseded by" below "Accepted".
    return next((s for s in ("superseded", "accepted", "proposed") if s in said), "")
