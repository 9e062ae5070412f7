"""A claim: one statement, its citation and the marker that seals it."""

import hashlib
import html
import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from memwiki.text.encoding import legible
from memwiki.wiki.markup import BULLET

MARKER = re.compile(r"<!--mw:([0-9a-f]{12}):([0-9a-f]{6})-->")
CITED = r"\[(\d{4}-\d\d-\d\d)\]\(([^()\s]+)\)"
CITATIONS = rf"\({CITED}(?:,\s*{CITED})*\)"
_CITATION = re.compile(rf"{CITATIONS}\s*\Z")
_ONLY_A_LINK = re.compile(r"\[\[([^\[\]|]*)[^\[\]]*\]\]")
_FILLER = re.compile(r"Notes on `[^`]*`\.|Continues \[\[[^\[\]]*\]\]\.")
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_LABEL = itemgetter(1)
_ESCAPE = re.compile(r"(`[^`]*`)|\\([!-/:-@\[-`{-~])")
COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_CITATIONS_SHOWN = 3


class Citation(NamedTuple):
    date: str
    target: str


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest()


def claim_id(evidence_key: str, text: str) -> str:
    return digest(evidence_key, text)[:12]


def sealed_form(text: str) -> str:
    """What a seal covers: the words, less everything that a formatter or a rename may change."""
    text = html.unescape(text.replace("\\", ""))
    return "".join(_link_labels(text).split()).replace("*", "").replace("_", "")


def _link_labels(text: str) -> str:
    text = _WIKILINK.sub(_LABEL, text) if "[[" in text else text
    return _LINK.sub(_LABEL, text) if "](" in text else text


def seal(text: str) -> str:
    return digest(sealed_form(text))[:6]


def cite(page: str, session_page: str, date: str) -> Citation:
    return Citation(date, posixpath.relpath(f"/{session_page}", posixpath.dirname(f"/{page}")))


class Claim(NamedTuple):
    id: str
    text: str
    citations: tuple[Citation, ...] = ()
    bullet: str = "- "
    """Empty for a paragraph."""

    @property
    def struck(self) -> bool:
        return self.text.startswith("~~") and self.text.endswith("~~")

    @property
    def sessions(self) -> list[Citation]:
        """The project's first page cites files instead, which any session's word outranks."""
        return [citation for citation in self.citations if "sessions/" in citation.target]

    @property
    def date(self) -> str:
        return max(self.sessions).date if self.sessions else ""

    @property
    def link(self) -> str:
        """The page that the claim leads to, if it does nothing else."""
        found = _ONLY_A_LINK.fullmatch(self.text)
        return f"{found[1]}.md" if found else ""

    @property
    def is_signpost(self) -> bool:
        """It says nothing: it leads to a page, or is the filler with which a release opened one."""
        return bool(self.link or _FILLER.fullmatch(self.text))

    def struck_through(self) -> "Claim":
        return self._replace(text=f"~~{self.text}~~", bullet="- ")

    def unstruck(self) -> "Claim":
        return self._replace(text=self.text[2:-2]) if self.struck else self

    def citing(self, more: Iterable[Citation]) -> "Claim":
        citations = sorted({*self.citations, *more})
        return self._replace(citations=tuple(citations[-_CITATIONS_SHOWN:]))

    def render(self) -> str:
        cited = _rendered(self.citations)
        return f"{self.bullet}{self.text}{cited}<!--mw:{self.id}:{seal(self.text)}-->"


def _rendered(citations: Iterable[Citation]) -> str:
    cited = ", ".join(f"[{date}]({target})" for date, target in citations)
    return f" ({cited})" if cited else ""


def with_citations(source: str, citations: Iterable[Citation]) -> str:
    """The source of a claim that a person holds, with only its citations changed."""
    return re.sub(rf"\s*{CITATIONS}(?={MARKER.pattern})", lambda _: _rendered(citations), source)


def without_markers(text: str) -> str:
    return MARKER.sub("", text)


def without_citations(text: str) -> str:
    return re.sub(f" ?{CITATIONS}", "", text)


def with_bare_dates(text: str) -> str:
    """Each citation as its date alone."""
    return re.sub(CITED, r"\1", text)


def with_ending(source: str, ending: str) -> str:
    """With this in place of each claim's citations and marker."""
    return re.sub(f"(?:{CITATIONS})?{MARKER.pattern}", ending, source)


@lru_cache(maxsize=256)  # the claims of one session cite it alike
def _citations(written: str) -> tuple[Citation, ...]:
    return tuple(Citation(*found) for found in re.findall(CITED, written))


def parse_claim(source: str, marker: re.Match[str]) -> tuple[Claim, bool]:
    """The claim that `marker` ends, and whether its seal is intact."""
    bullet = BULLET.match(source)
    text = source[bullet.end() if bullet else 0 : marker.start()]
    citations: tuple[Citation, ...] = ()
    if cited := _CITATION.search(text, max(0, len(text) - 2000)):
        citations = _citations(cited[0])
        text = text[: cited.start()]
    trailing = source[marker.end() :].strip()
    intact = not trailing and seal(text) == marker[2]
    text = f"{text} {trailing}".strip()
    if "\n" in text or "\r" in text:
        text = re.sub(r"[ \t]*[\r\n]+[ \t]*", " ", text)
    return Claim(marker[1], text, citations, bullet[0] if bullet else ""), intact


def plain(text: str) -> str:
    """Markdown as one line to read: no comments, link targets or escapes. Code spans stay."""
    text = legible(text)
    if "<!--" in text:
        text = COMMENT.sub("", text)
    if "[" in text:
        parts = text.split("`")
        parts[::2] = map(_link_labels, parts[::2])
        text = "`".join(parts)
    if "\\" in text:
        text = _ESCAPE.sub(lambda m: m[1] or m[2], text)
    return " ".join(text.replace("&lt;", "<").split())
