"""What may be stored of each event of a session."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from posixpath import normpath

from memwiki.capture.happenings import Follower, Happening
from memwiki.conversations.events import StoredEvent
from memwiki.conversations.store import by_prompt
from memwiki.conversations.switches import OFF, switch_in, without_placeholders
from memwiki.privacy.redactor import Echoes, Redactor, without_private_spans
from memwiki.privacy.secrets import REDACTED
from memwiki.privacy.values import is_password_like
from memwiki.sources.commits import commit_key, explains
from memwiki.sources.events import ASIDE, CALL, NOTE, PROMPT, RECALLED, Event
from memwiki.sources.observation import NO_TURN, Passage
from memwiki.sources.paths import Place
from memwiki.sources.redaction import any_excluded, redacted_passages, redacted_paths
from memwiki.sources.spoken import NOBODY
from memwiki.wiki.sessions import COMMIT

_LONGEST_PATH = 300


class Privacy:
    """The rules of one run. Paths, skills and a fork's turns recur, so each is looked at once."""

    def __init__(self, redactor: Redactor, echoes: Echoes) -> None:
        self.redactor, self._echoes = redactor, echoes
        self.excludes: Callable[[str, str], bool] = cache(self._excludes)
        self.stored_path: Callable[[str, str, bool], str] = cache(self._stored_path)
        self.passages = lru_cache(maxsize=2000)(self._passages)
        self.without_secrets = lru_cache(maxsize=2000)(self._without_secrets)
        self.clean = lru_cache(maxsize=200)(self._clean)
        self.file_names: Callable[[str, str], tuple[str, ...]] = cache(self._file_names)

    def _passages(self, passage: Passage, project: str) -> list[Passage]:
        return redacted_passages([passage], partial(self._clean, project=project))

    def _clean(self, text: str, project: str) -> str:
        return self._echoes.cut(self.redactor.observed(text, project))

    def _without_secrets(self, text: str) -> str:
        """Nor personal data. Paths stay as they are."""
        return self.redactor.without_personal_data(self.redactor.for_reading(text))

    def _excludes(self, path: str, project: str) -> bool:
        return any_excluded([path], self.redactor, project)

    def _file_names(self, path: str, project: str) -> tuple[str, ...]:
        return redacted_paths([path], self.redactor, project)

    def _stored_path(self, path: str, project: str, is_as_written: bool) -> str:
        """Any argument may be a path, so prose and what looks like a password are left out."""
        name = self.redactor.relative_path(f"{normpath(path)}/", project)[:-1]
        if "\n" in name or len(name) > _LONGEST_PATH:
            return ""
        is_prose = " " in name and not re.search(r"/|\.\w+$", name)
        is_doubtful = is_prose or ("/" not in name and is_password_like(name))
        if is_doubtful and not (os.path.isabs(path) and (is_as_written or os.path.lexists(path))):
            return ""
        return self.without_secrets(name)


def _says_something(keyless: StoredEvent) -> bool:
    return keyless != StoredEvent(keyless.key, keyless.at, keyless.kind, is_keyless=True)


class SessionCapture:
    """Turns one session's events, in their order, into what is stored of them."""

    def __init__(self, project: str, place: Place) -> None:
        self._follower = Follower(place)
        # Paths are cut at these names, and a clone's folder may not have the project's.
        self._project = "/".join(dict.fromkeys([project, place.repository]))
        self._is_off = self._is_private = self._is_withheld = False
        self._for_next_prompt: set[str] = set()
        """The files that a person attached to it."""
        self.switches: list[tuple[int, str]] = []
        """When memory was switched off or on, for the caller to note."""

    def stored(self, events: Iterable[Event], privacy: Privacy) -> Iterator[StoredEvent]:
        for turn in by_prompt(self._take(event, privacy) for event in events):
            is_withheld = any(event.is_withheld for event in turn)
            for stored in map(StoredEvent.without_words, turn) if is_withheld else turn:
                if not stored.is_keyless or _says_something(stored):
                    yield stored

    def _take(self, event: Event, privacy: Privacy) -> StoredEvent:
        starts_turn = event.kind == PROMPT and event.speaker != NOBODY
        kind = NOTE if event.kind == PROMPT and not starts_turn else event.kind
        stored = StoredEvent(
            event.key, event.at, kind, is_keyless=event.is_keyless or event.kind == RECALLED
        )
        named = self._follower.paths_named_by(event)
        if starts_turn:
            self._follower.start_turn()
            self._is_private = self._is_withheld = False
            named, self._for_next_prompt = named | self._for_next_prompt, set()
        self._heed_wishes(event)
        if self._is_off or self._is_private or event.withdrawal_reason == NO_TURN:
            return stored if stored.is_keyless else stored.replaced(withdrawal_reason=NO_TURN)
        if event.kind == RECALLED and event.tool == PROMPT:
            self._for_next_prompt |= named
            return stored
        if privacy.redactor.rules and any(privacy.excludes(p, self._project) for p in named):
            self._is_withheld = True
            self._follower.drop_this_turns_tasks()
        stored.withdrawal_reason, stored.is_withheld = event.withdrawal_reason, self._is_withheld
        if not self._is_withheld:
            stored.named = self._stored_paths(named, event, privacy) if named else ()
            self._add_words(stored, self._follower.follow(event), privacy)
        return stored

    def _heed_wishes(self, event: Event) -> None:
        is_typed = event.kind in (PROMPT, ASIDE) or (event.kind, event.tool) == (RECALLED, PROMPT)
        if not is_typed:
            return
        if state := switch_in(event.text):
            self._is_off = state == OFF
            self.switches.append((event.at, state))
        public = without_private_spans(typed := without_placeholders(event.text))[0]
        if public != typed and not any(map(str.isalnum, public.replace(REDACTED, ""))):
            self._is_private = True

    def _stored_paths(self, named: set[str], event: Event, privacy: Privacy) -> Sequence[str]:
        """Only the whole command shows which of its words are secrets."""
        command = event.text if event.kind == CALL else ""
        public = privacy.without_secrets(command)
        for folder, slash, name in (path.rpartition("/") for path in named if public != command):
            if name in command and name not in public:
                named = named - {folder + slash + name} | {folder + slash + REDACTED}
        written = set(event.named)
        stored = {privacy.stored_path(path, self._project, path in written) for path in named}
        return sorted(stored - {""}) or ()

    def _add_words(self, event: StoredEvent, found: Happening, privacy: Privacy) -> None:
        project, event.tool = self._project, found.tool
        if found.passages:
            event.passages = [
                p for one in found.passages for p in privacy.passages(one, project)
            ] or ()
            messages = (text for speaker, text in found.passages if speaker == COMMIT)
            event.commits = tuple(commit_key(text) for text in messages if explains(text))
        if found.edited or found.read:
            event.edited = [n for p in found.edited for n in privacy.file_names(p, project)] or ()
            event.read = [n for p in found.read for n in privacy.file_names(p, project)] or ()
        if found.tasks is not None:
            event.tasks = [privacy.clean(task, project) for task in found.tasks]
