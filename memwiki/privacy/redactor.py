"""Everything that is taken out of text: secrets, private spans, excluded paths, home folders."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from memwiki.privacy.banned import Banned
from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.personal import USER_NAMES, personal_data
from memwiki.privacy.secrets import REDACTED, redact_secrets, without_spans
from memwiki.text.lines import split_lines
from memwiki.text.prose import sentences

_PRIVATE_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_TAG_AS_A_WORD = re.compile(r"(?:`|\w(?=<P))<(?i:private)>|<private>`? (?:tags?|spans?|blocks?)\b")
# Not after a word, a bracket or an HTTP verb: there, /home is a route or a folder of the project.
_HOME = (
    r"(?:/mnt/[a-z]|(?<!\w)[A-Za-z]:|(?<![\w.~)\]}@*-])(?<!GET )(?<!PUT )(?<!POST )(?<!oute ))"
    r"(?:[/\\]{1,2}(?:home|Users)[/\\]{1,2}[^\W\d][^\s/\\\"'`,;:)]{0,100}|/root(?=/))"
)
_HOME_PATH = re.compile(_HOME)
INNER_WORKTREE = re.compile(r"(?:^|/)(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+(?=/|$)")
_PATH_WORD = re.compile(r"(?<![\w.~@+-])[\w.~@+-]*+(?:[/\\][\w.@+-]*+)*+")
_WORD = re.compile(r"[^\W_]+")
_SHORTEST = 4
"""Fewer words in a row are alike by chance."""


def without_private_spans(text: str, depth: int = 0) -> tuple[str, int]:
    """Cut <private> spans, which may nest or never close. Also gives the depth left open."""
    if not depth and "<" not in text:
        return text, 0
    tags = list(_PRIVATE_TAG.finditer(text))
    if not depth and len(tags) == 1 and _TAG_AS_A_WORD.search(text):
        return text, 0
    kept, position = [], 0
    for tag in tags:
        if not depth:
            kept += [text[position : tag.start()], "" if tag[1] else REDACTED]
        depth = max(0, depth - 1) if tag[1] else depth + 1
        position = tag.end()
    return "".join([*kept, "" if depth else text[position:]]), depth


def private_lines(text: str) -> set[int]:
    """Those that are in a private span, wholly or in part. The first is 1."""
    lines, depth = set[int](), 0
    for number, line in enumerate(split_lines(text) if _PRIVATE_TAG.search(text) else (), 1):
        kept, after = without_private_spans(line, depth)
        if depth or kept != line:
            lines.add(number)
        depth = after
    return lines


class Redactor:
    """The built-in rules, plus a project's own patterns, excluded paths and forgotten texts."""

    def __init__(
        self,
        patterns: Sequence[str] = (),
        excluded: Sequence[str] = (),
        bans: Sequence[str] = (),
        roots: Sequence[str] = (),
        allowed: Collection[str] = (),
    ) -> None:
        """`allowed` has the kinds of personal data that stay."""
        self._made_of = patterns, excluded, bans, roots, allowed
        self.rules = [*patterns, *excluded]
        everything = [[*patterns], [*excluded], [*bans], sorted(allowed)]
        self.fingerprint = f"{zlib.crc32(ascii(everything).encode()):08x}"
        self.patterns = [re.compile(pattern) for pattern in patterns]
        self.banned, self._allowed = Banned(bans), allowed
        self._roots = sorted(
            (prefix for root in roots if len(root) > 3 for prefix in _spellings(root)), reverse=True
        )
        self._excluded, self._matchers = excluded, [path_matcher(pattern) for pattern in excluded]

    def __reduce__(self) -> tuple[type["Redactor"], tuple[object, ...]]:
        return Redactor, self._made_of

    def for_reading(self, text: str) -> str:
        """Of a page. Escapes go first, since one could hide a tag or split a secret."""
        return self.without_secrets(without_private_spans(strip_terminal_escapes(text))[0])

    def without_secrets(self, text: str) -> str:
        text = redact_secrets(text, self.patterns)
        return without_spans(text, self.banned.spans(text)) if self.banned else text

    def from_a_source(self, text: str, project: str = "") -> str:
        """Less personal data too. What a person puts on a page, they mean to be there."""
        return self.without_personal_data(self.text(text, project))

    def observed(self, text: str, project: str) -> str:
        """A sentence that names an excluded file, or forgotten text, most likely tells of it."""

        def gives_away(text: str) -> bool:
            return self.names_excluded(text, project) or self.banned.is_in(text)

        if (self._matchers or self.banned) and gives_away(text):
            # Secrets first: a sentence that goes may have the word that tells of one.
            parts = sentences(redact_secrets(without_private_spans(text)[0]))
            text = " ".join(REDACTED if gives_away(part) else part for part in parts)
        return self.from_a_source(text, project)

    def without_personal_data(self, text: str) -> str:
        return without_spans(text, personal_data(text, self._allowed))

    def text(self, text: str, project: str = "") -> str:
        text = self.for_reading(text)
        if "/" in text or "\\" in text:
            text = self._relative(text, project)
        if self._matchers:
            text = _PATH_WORD.sub(
                lambda m: REDACTED if self._is_excluded_word(m[0]) else m[0], text
            )
        return text.strip()

    def names_excluded(self, text: str, project: str) -> bool:
        words = _PATH_WORD.findall(self._relative(text, project)) if self._matchers else []
        return any(map(self._is_excluded_word, words))

    def _is_excluded_word(self, word: str) -> bool:
        path = word.rstrip(".").replace("\\", "/")
        names = {path, path.removeprefix("@")}  # as people attach a file
        return ("/" in path or "." in path) and any(map(self.excludes, names))

    def relative_path(self, path: str, project: str) -> str:
        path = self._relative(strip_terminal_escapes(path).replace("\\", "/"), project)
        if re.match(r"/|~/|[A-Za-z]:/", path):
            for name in reversed(project.split("/")):
                if name and f"/{name}/" in path:
                    return path.partition(f"/{name}/")[2]
        return path.removeprefix("./")

    def excludes(self, path: str) -> bool:
        if "worktrees/" in path and (inner := INNER_WORKTREE.split(path)[1:]):
            return self.excludes(inner[-1].lstrip("/")) or self._excludes_as_it_is(path)
        return self._excludes_as_it_is(path)

    def _excludes_as_it_is(self, path: str) -> bool:
        # A path that could not be made relative may start anywhere.
        parts = path[:1000].split("/")
        starts = range(len(parts)) if re.match(r"[/~]|\.\.?/|[A-Za-z]:", path) else [0]
        tails = ("/".join(parts[start:]) for start in starts)
        return any(map(self._matches, filter(None, tails)))

    def _matches(self, path: str) -> bool:
        """A shell's pattern in one folder, such as `config/*`, may stand for an excluded file."""
        if re.fullmatch(r"[^*]+/[^/]*\*[^/]*", path):
            names = (rule.lower().strip("/") for rule in self._excluded)
            if any(fnmatchcase(name, path.lower()) for name in names):
                return True
        return any(matches(path) for matches in self._matchers)

    def _relative(self, text: str, project: str) -> str:
        for root in self._roots:
            text = text.replace(root, "")
        for name in filter(None, reversed(project.split("/"))):
            text = _inside(name).sub("", text) if name in text and _may_name_a_home(text) else text
        is_kept = USER_NAMES in self._allowed or not _may_name_a_home(text)
        return text if is_kept else _HOME_PATH.sub("~", text)


def _may_name_a_home(text: str) -> bool:
    return "home" in text or "Users" in text or "/root" in text


@lru_cache(maxsize=64)
def _inside(name: str) -> re.Pattern[str]:
    """The start of a path under a home folder, up to and with a project's folder."""
    return re.compile(
        rf"{_HOME}(?:[/\\][^\s/\\]{{1,100}}){{0,12}}?[/\\]{re.escape(name)}[/\\](?=\S)"
    )


def _spellings(root: str) -> set[str]:
    """How a path under this folder starts. Windows has two separators, and drives in any case."""
    prefix = f"{root.rstrip('/')}/"
    if prefix[1:3] != ":/":
        return {prefix}
    return {
        drive + prefix[1:].replace("/", separator)
        for drive in (prefix[0].upper(), prefix[0].lower())
        for separator in "/\\"
    }


def path_matcher(pattern: str) -> Callable[[str], bool]:
    """One matcher a pattern, so that a `!pattern` cannot take another's exclusion away."""
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines([pattern.lower().replace("\\", "/").removeprefix("./")])
    return lambda path: spec.match_file(path.lower())


class Echoes:
    """An agent that was told a personal note may repeat it, and be observed doing so."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self._by_start: dict[tuple[str, ...], list[list[str]]] = defaultdict(list)
        for sentence in sentences:
            if len(words := _WORD.findall(sentence.lower())) >= _SHORTEST:
                self._by_start[tuple(words[:_SHORTEST])].append(words)

    def cut(self, text: str) -> str:
        """Without any sentence that is repeated word for word."""
        found = list(_WORD.finditer(text)) if self._by_start else []
        words = [word[0].lower() for word in found]
        kept, position = [], 0
        for start, word in enumerate(found):
            for sentence in self._by_start.get(tuple(words[start : start + _SHORTEST]), ()):
                if word.start() >= position and words[start : start + len(sentence)] == sentence:
                    kept += [text[position : word.start()], REDACTED]
                    position = found[start + len(sentence) - 1].end()
        return "".join([*kept, text[position:]])
