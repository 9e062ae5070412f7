"""Choose the page for an observation from its words and files, without a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memwiki.index import lookup
from memwiki.index.database import Index
from memwiki.index.search import count_chunks
from memwiki.sources.observation import Row
from memwiki.text.prose import shorten
from memwiki.text.words import STOP_WORDS, fold

# Folders and files with these names say what kind of thing is in them, not what it is about.
_PLAIN_WORDS = frozenset(
    """src source lib libs app apps pkg packages internal cmd main java kotlin python com org crates
    modules components services tools scripts bin utils helpers common shared core references assets
    templates public static img images data config test tests spec __tests__ doc docs examples
    workflows index init mod readme""".split()  # noqa: SIM905
)
_SCRATCH = re.compile(r"(?:^|/)(?:[._~][^/]*|te?mp|dist|build|out|target|vendor|node_modules)/|^/")
_TOPICS = {
    "CI and releases": r"^\.(?:github|circleci|ci)/|\.gitlab-ci|Jenkinsfile",
    "Packaging": r"(?:package\.json|\.npmignore|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod)$",
    "Deployment": r"Dockerfile|compose\.ya?ml$|\.tf$",
    "Testing": r"(?:^|/)(?:tests?|spec|__tests__)/",
    "Documentation": r"^(?:docs?|website)/|^(?:README|CONTRIBUTING|CHANGELOG)",
}
_ABOUT_OTHER_THINGS = ("Testing", "Documentation")
_TOPIC_WORDS = {
    "Packaging": r"\b(?:np[mx]|pypi|package\.json|wheel|crates\.io)\b",
    "CI and releases": r"\b(?:ci|github actions?|release)\b",
    "Deployment": r"\b(?:deploy\w*|docker\w*|kubernetes)\b",
    "Testing": r"\b(?:tests|flaky|pytest|jest)\b",
}
_WORD = re.compile(r"[\w+#]+(?:[-.][\w+#]+)*")
_NAME = re.compile(r"[A-Z][a-z]+\w*|[a-z][a-z0-9]+\.(?:io|dev|js|com|org|ai)")
_LONGEST_NAME, FULL_PAGE = 4, 150
_OVERFULL_PAGE = 10 * FULL_PAGE
"""A page is read and written whole, so even one that cannot be split must stop growing."""


class Subject(NamedTuple):
    title: str
    type: str = "entity"
    kind: str = "unknown"
    place: str = ""
    """The folder or file that it stands for."""


class Subjects:
    def __init__(self, index: Index, tracked: Sequence[str], batch: Sequence[Row]) -> None:
        self._index = index
        self._chosen: dict[str, Subject] = {}
        self._added = Counter[str]()
        self._first_words = {name.partition(" ")[0] for name in lookup.all_names(index)}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._folders: dict[str, str] = {}
        paths = sorted({*tracked, *(path for o in batch for path in o.files)})
        for path in paths:
            parts = path.split("/")[:-1]
            for depth, part in enumerate(parts):
                self._children["/".join(parts[:depth])].add(part)
        self._project = batch[0].home_project
        for path in paths:
            if not _SCRATCH.search(path) and (folder := self._component(path)):
                self._folders.setdefault(fold(folder.rpartition("/")[2]), folder)
        self._stems = Counter(stem for o in batch for stem in {_stem(f) for f in o.files})
        self._names = Counter(name for o in batch for name in set(self._proper_names(o)))

    def project(self) -> Subject:
        return self._existing(self._project) or Subject(self._project, kind="repo")

    def choose(self, observation: Row) -> Subject:
        """The first that applies, from the surest sign to the weakest; a narrower if it is full."""
        writable = (s for s in self._candidates(observation) if not self._is_read_only(s.title))
        best = next(writable, None) or self.project()
        subject = next(self._with_room(best, observation), best)
        subject = self._existing(subject.title) or subject
        self._chosen[fold(subject.title)] = subject
        self._added[fold(subject.title)] += len(observation.facts)
        self._first_words.add(_first_word(subject.title))
        return subject

    def named_in(self, text: str) -> Iterator[tuple[str, Subject]]:
        """Known subjects that a text names, with the words that name them; the longest first."""
        words = list(_WORD.finditer(text[:400]))
        starts = [n for n, word in enumerate(words) if _first_word(word[0]) in self._first_words]
        for length in range(_LONGEST_NAME, 0, -1):
            for first, last in (
                (words[n], words[n + length - 1]) for n in starts if words[n + length - 1 :]
            ):
                name = text[first.start() : last.end()]
                subject = self._existing(name) if fold(name) not in STOP_WORDS else None
                if subject and subject.title != self._project and subject.type != "decision":
                    yield name, subject

    def _candidates(self, observation: Row) -> Iterator[Subject]:
        title = f" {fold(observation.title)} "
        files = observation.files_modified or observation.files_read
        own = [path for path in observation.files if not _SCRATCH.search(path)]
        folders = Counter(folder for path in own if (folder := self._component(path)))
        topic = _majority(map(_topic_of, files), len(files))
        proper = [name for name in self._proper_names(observation) if self._is_name(name)]
        # A name of several words is not in a title by chance.
        yield from (s for name, s in self.named_in(observation.title) if " " in fold(name))
        # A folder that both holds the files and is named in the title, perhaps less a prefix.
        for folder in folders:
            name = folder.rpartition("/")[2]
            short = name.partition("-")[2]
            if f" {fold(name)} " in title or (self._is_name(short) and f" {fold(short)} " in title):
                yield self._folder(folder)
        for name in (path.split("/")[-2] for path in files if "/" in path):
            if "-" in name and f" {fold(name)} " in title and self._is_name(name):
                yield Subject(name)
        if topic and topic not in _ABOUT_OTHER_THINGS:
            yield Subject(topic, "topic")
        yield from (s for _, s in self.named_in(observation.title) if s.type != "topic")
        yield from (Subject(name) for name in proper if fold(name) in map(_stem, own))
        primary = [self._component(path) for path in files if path in own]
        if folder := _majority(primary, len(primary)) or _majority(
            folders.elements(), len(own) - 1
        ):
            yield self._folder(folder)
        yield from (self._folder(f) for name, f in self._folders.items() if f" {name} " in title)
        for path in own:
            stem = _stem(path)
            is_named = f" {fold(stem)} " in title and self._is_name(stem) and not _topic_of(path)
            if is_named and self._recurs(stem, self._stems):
                yield Subject(stem, place=path)
        if topic:
            yield Subject(topic, "topic")
        for topic, words in _TOPIC_WORDS.items():
            if re.search(words, observation.title, re.IGNORECASE):
                yield Subject(topic, "topic")
        yield from (Subject(name) for name in proper if self._recurs(name, self._names))
        yield from (subject for _, subject in self.named_in(observation.title))

    def _existing(self, name: str) -> Subject | None:
        if fold(name) in self._chosen:
            return self._chosen[fold(name)]
        page = lookup.page_named(self._index, name)
        return (
            Subject(page.title, page.type or "topic", page.kind)
            if page and not page.problem
            else None
        )

    def _is_read_only(self, name: str) -> bool:
        page = None if fold(name) in self._chosen else lookup.page_named(self._index, name)
        return bool(page and page.problem)

    def _has_room(self, name: str, most: int) -> bool:
        page = lookup.page_named(self._index, name)
        claims = (page.claims if page else 0) + self._added[fold(page.title if page else name)]
        return not (page and page.problem) and claims < most

    def _with_room(self, best: Subject, observation: Row) -> Iterator[Subject]:
        """Ever narrower ones. A long page is still better than a page for each observation."""
        names = {path: name for path in observation.files[:5] if (name := narrow_subject(path))}
        paths = (Subject(path, place=path) for path in names if len(path) <= 100)
        wanted = [best, *map(Subject, names.values()), *paths]
        yield from (s for s in wanted if self._has_room(s.title, FULL_PAGE))
        wanted = [*reversed(wanted), Subject(shorten(observation.title, 80), "topic")]
        yield from (s for s in wanted if self._has_room(s.title, _OVERFULL_PAGE))

    def _folder(self, folder: str) -> Subject:
        return Subject(folder.rpartition("/")[2], place=f"{folder}/")

    def _component(self, path: str) -> str:
        """The outermost folder that has a name of its own and is not a mere holder of others."""
        parts = path.split("/")[:-1]
        if _topic_of(path):
            return ""
        named = ["/".join(parts[: n + 1]) for n, part in enumerate(parts) if self._is_name(part)]
        for folder in named[:-1]:
            if sum(map(self._is_name, self._children[folder])) < 3:
                return folder
        return named[-1] if named else ""

    def _is_name(self, word: str) -> bool:
        plain = {word.lower(), f"{word.lower()}s"} & _PLAIN_WORDS
        usable = len(word) > 1 and word[0].isalpha() and "*" not in word and "[" not in word
        return usable and not plain and f" {fold(word)} " not in f" {fold(self._project)} "

    def _proper_names(self, observation: Row) -> list[str]:
        """Words of the title that the prose also writes as names: a title may capitalise all."""
        prose = " . ".join([observation.subtitle, *observation.facts, observation.narrative])
        return [
            word
            for word in _WORD.findall(observation.title)
            if _NAME.fullmatch(word)
            and word.lower() not in STOP_WORDS
            and re.search(rf"[a-z,] {re.escape(word)}\b(?! [A-Z])", prose)
            and (
                word.islower() or not re.search(rf"\b{re.escape(word.lower())}s?(?![\w./-])", prose)
            )
        ]

    def _recurs(self, name: str, in_batch: Counter[str]) -> bool:
        phrase = name.replace('"', " ")
        return in_batch[name] > 1 or bool(count_chunks(self._index, f'heading: "{phrase}"', 1))


def one_path_a_folder(paths: Iterable[str]) -> list[str]:
    """Of tracked files only the folders count. Each keeps a file that is no topic's, if it can."""
    by_folder, plain = dict[str, str](), set[str]()
    for path in paths:
        folder, _, name = path.rpartition("/")
        if folder not in plain:
            by_folder[folder] = name
            plain.update([] if _topic_of(name) else [folder])
    return [f"{folder}/{name}" for folder, name in by_folder.items() if folder]


def narrow_subject(path: str) -> str:
    """The file's own name, or where that says nothing, that of the nearest folder which does."""
    names = [] if _SCRATCH.search(path) else [_stem(path), *reversed(path.split("/")[:-1])]
    return next(
        (n for n in names if n[1:] and n[0].isalpha() and n.lower() not in _PLAIN_WORDS), ""
    )


def _first_word(name: str) -> str:
    return fold(name).partition(" ")[0]


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].strip("_")


def _topic_of(path: str) -> str:
    return next((topic for topic, pattern in _TOPICS.items() if re.search(pattern, path)), "")


def _majority(choices: Iterable[str], of: int) -> str:
    counts = Counter(filter(None, choices)).most_common(1)
    return counts[0][0] if counts and counts[0][1] * 2 > of else ""
