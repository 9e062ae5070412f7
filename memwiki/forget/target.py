"""A wiki's passages, and which of them a person means by a name, an id or some words."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from rapidfuzz import fuzz, process, utils

from memwiki.conversations.store import name_in, name_of
from memwiki.errors import MemwikiError, UsageError
from memwiki.index import evidence
from memwiki.index.database import Index
from memwiki.publish.wiki_map import WikiMap
from memwiki.text.encoding import legible
from memwiki.text.likeness import Wording
from memwiki.text.prose import counted, shorten
from memwiki.wiki.claims import MARKER
from memwiki.wiki.passages import PagePassage, passages_of, wording_of
from memwiki.wiki.sessions import first_part

_LISTED = 20


class NoMatchError(MemwikiError):
    pass


class WikiContents:
    def __init__(self, wiki: WikiMap, index: Index) -> None:
        self.wiki, self.index = wiki, index
        self.pages = {o.path: wiki.page(o.path) for o in wiki.pages() if not o.is_unreadable}
        self.by_page = {path: list(passages_of(page)) for path, page in self.pages.items()}
        self.passages = [passage for found in self.by_page.values() for passage in found]
        self.keys = {key[:12]: key for key in evidence.keys_in(index)}
        self._keys_by_claim = evidence.keys_by_claim(index)
        self.facts: dict[str, list[PagePassage]] = defaultdict(list)
        """Each observation has its passages here, its first line first."""
        for passage in self.passages:
            if passage.entry in self.keys:
                self.facts[self.keys[passage.entry]].append(passage)

    def keys_of(self, passage: PagePassage) -> set[str]:
        own = {self.keys[passage.entry]} if passage.entry in self.keys else set()
        return own or self._keys_by_claim.get(passage.id, set())


class Target(NamedTuple):
    passages: Sequence[PagePassage] = ()
    pages: Sequence[str] = ()
    typed: Wording | None = None
    """The passages were found by these words."""
    is_back: bool = False
    """The target is whatever was forgotten before, and is back."""
    is_section: bool = False


def find_target(contents: WikiContents, what: str, forgotten: Set[str]) -> Target:
    what = legible(what).strip()
    if not what:
        raise UsageError("Say what to forget: a claim's id or words, a page or a session.")
    marker = MARKER.search(what)
    name = marker[1] if marker else what.lower().removeprefix("mw:").partition(":")[0]
    by_id = [passage for passage in contents.passages if passage.id == name]
    if name in forgotten and not any(passage.is_human for passage in by_id):
        return Target(is_back=True)
    if by_id:
        return Target(by_id)
    if pages := _pages_named(contents, _session_of(contents, what) or what):
        return Target(pages=pages)
    typed = wording_of(what.removeprefix("- "))
    if matches := _saying(contents, typed):
        return Target(_one_fact(matches, typed), typed=typed)
    if matches := _headed(contents, wording_of(what.lstrip("# "))):
        return Target(matches, typed=typed, is_section=True)
    raise NoMatchError(f"Nothing matches “{shorten(what, 100)}”. {_hint(contents, what)}")


def _session_of(contents: WikiContents, slug: str) -> str:
    """Give the id of the session whose conversation a slug names, if it has a page."""
    sessions = (s for page in contents.pages.values() if name_in(slug) for s in page.session_ids)
    return next((session for session in sessions if name_of(session) == name_in(slug)), "")


def _pages_named(contents: WikiContents, name: str) -> list[str]:
    """Find one page, or all the parts of one session."""
    pages = contents.pages
    sessions = {path: page.session_ids for path, page in pages.items() if page.type == "session"}
    found = contents.wiki.pages_called(name)
    found = found or [path for path, ids in sessions.items() if name in ids]
    if len({first_part(path) if path in sessions else path for path in found}) > 1:
        listed = "".join(f"\n  {path}  {contents.wiki.outlines[path].title}" for path in found)
        raise MemwikiError(f"“{name}” names {len(found)} pages. Give the path of one:{listed}")
    if found and found[0] in sessions:
        return [path for path in sessions if first_part(path) == first_part(found[0])]
    return found


def _saying(contents: WikiContents, typed: Wording) -> list[PagePassage]:
    """Session pages and the overview count only for words that no other page has."""
    passages = [passage for passage in contents.passages if passage.says_something]
    found = [passage for passage in passages if passage.wording.has(typed)]
    stated = [p for p in found if not p.is_evidence and not p.is_digest]
    return stated or [p for p in found if not p.is_prose and not p.is_digest] or found


def _one_fact(matches: list[PagePassage], typed: Wording) -> list[PagePassage]:
    shortest = min((passage.wording for passage in matches), key=lambda w: len(w.words))
    copies = [passage for passage in matches if passage.wording.words == shortest.words]
    others = [
        p for p in matches if p not in copies and (p.is_human or not p.wording.repeats(shortest))
    ]
    if not others or shortest.words == typed.words:
        return copies
    raise _several([(passage, passage.wording.text) for passage in matches])


def _headed(contents: WikiContents, typed: Wording) -> list[PagePassage]:
    """Find an observation by words of its title, or what stands under any other whole heading."""
    firsts = [facts[0] for facts in contents.facts.values() if facts]
    titles = [(p, wording_of(name)) for p in firsts for name in p.blocks[0].section[-1:]]
    titles = [(p, title) for p, title in titles if title.has(typed)]
    titles = [(p, t) for p, t in titles if t.words[2:] == typed.words] or titles  # less the time
    if len(titles) > 1:
        raise _several([(p, title.text) for p, title in titles])
    if titles:
        return [titles[0][0]]
    sections = {p.blocks[0].section for p in contents.passages}
    named = {s for s in sections if any(wording_of(name).words == typed.words for name in s)}
    under = [p for p in contents.passages if p.blocks[0].section in named]
    if len({p.page.path for p in under}) > 1:
        raise _several([(p, p.wording.text) for p in under])
    return under


def _several(matches: list[tuple[PagePassage, str]]) -> MemwikiError:
    lines = [f"  {p.id}  {p.page.path}: {shorten(text, 140)}" for p, text in matches[:_LISTED]]
    if len(matches) > _LISTED:
        lines.append(f"  and {len(matches) - _LISTED:,} more")
    opening = f"{counted(len(matches), 'passage')} match. Give the id of one, or more of its words:"
    return MemwikiError("\n".join([opening, *lines]))


def _hint(contents: WikiContents, what: str) -> str:
    choices = {path: page.title for path, page in contents.pages.items()}
    choices |= {p.id: p.wording.text for p in contents.passages if not p.is_evidence and not p.link}
    close = process.extractOne(
        what[:300],
        choices,
        scorer=fuzz.token_set_ratio,
        processor=utils.default_process,
        score_cutoff=60,
    )
    if not close:
        return "Search for it with `memwiki query`."
    return f"Did you mean {close[2]}, “{shorten(close[0], 140)}”?"
