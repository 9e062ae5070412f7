"""What may be stored of each event of a session."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from posixpath import normpath

from memwiki.capture.happenings import Follower, Happening
from memwiki.conversations.store import StoredEvent, by_prompt
from memwiki.conversations.switches import OFF, Switches, switch_in, without_placeholders
from memwiki.privacy.redactor import Echoes, Redactor, without_private_spans
from memwiki.privacy.secrets import REDACTED
from memwiki.privacy.values import is_password_like
from memwiki.sources.commits import commit_key, explains
from memwiki.sources.events import ASIDE, CALL, NOBODY, NOTE, PROMPT, RECALLED, Event
from memwiki.sources.observation import NO_TURN
from memwiki.sources.paths import Place
from memwiki.sources.redaction import any_excluded, redacted_passages, redacted_paths
from memwiki.wiki.sessions import COMMIT

_LONGEST_PATH = 300


class Privacy:
    """The rules of one run. Paths recur from session to session, so each is looked at once."""

    def __init__(self, redactor: Redactor, echoes: Echoes, switches: Switches) -> None:
        self.redactor, self.switches, self._echoes = redactor, switches, echoes
        self.excludes: Callable[[str, str], bool] = cache(self._excludes)
        self.stored_path: Callable[[str, str, bool], str] = cache(self._stored_path)
        self.file_names: Callable[[str, str], tuple[str, ...]] = cache(self._file_names)

    def clean(self, text: str, project: str) -> str:
        return self._echoes.cut(self.redactor.observed(text, project))

    def without_secrets(self, text: str) -> str:
        """Nor personal data. Paths stay as they are."""
        return self.redactor.without_personal_data(self.redactor.for_reading(text))

    def _excludes(self, path: str, project: str) -> bool:
        return any_excluded([path], self.redactor, project)

    def _file_names(self, path: str, project: str) -> tuple[str, ...]:
        return redacted_paths([path], self.redactor, project)

    def _stored_path(self, path: str, project: str, is_as_written: bool) -> str:
        """Any argument may be a path, so prose and what looks like a password are left out."""
        is_a_path = os.path.isabs(path) and (is_as_written or os.path.lexists(path))
        path = self.redactor.relative_path(f"{normpath(path)}/", project)[:-1]
        is_prose = " " in path and not re.search(r"/|\.\w+$", path)
        is_secret = "/" not in path and is_password_like(path)
        if ((is_prose or is_secret) and not is_a_path) or "\n" in path or len(path) > _LONGEST_PATH:
            return ""
        return self.without_secrets(path)


class SessionCapture:
    """Turns one session's events, in their order, into what is stored of them."""

    def __init__(self, session: str, project: str, place: Place) -> None:
        self._session, self._follower = session, Follower(place)
        # Paths are cut at these names, and a clone's folder may not have the project's.
        self._project = "/".join(dict.fromkeys([project, place.repository]))
        self._is_off = self._is_private = self._is_withheld = False
        self._for_next_prompt: set[str] = set()
        """The files that a person attached to it."""

    def stored(self, events: Iterable[Event], privacy: Privacy) -> Iterator[StoredEvent]:
        for turn in by_prompt(self._take(event, privacy) for event in events):
            is_withheld = any(event.is_withheld for event in turn)
            for stored in map(StoredEvent.without_words, turn) if is_withheld else turn:
                if not stored.is_keyless or stored != StoredEvent(*stored[:3], is_keyless=True):
                    yield stored

    def _take(self, event: Event, privacy: Privacy) -> StoredEvent:
        starts_turn = event.kind == PROMPT and event.speaker != NOBODY
        kind = NOTE if event.kind == PROMPT and not starts_turn else event.kind
        bare = StoredEvent(
            event.key, event.at, kind, is_keyless=event.is_keyless or event.kind == RECALLED
        )
        named = self._follower.paths_named_by(event)
        if starts_turn:
            self._follower.start_turn()
            self._is_private = self._is_withheld = False
            named, self._for_next_prompt = named | self._for_next_prompt, set()
        self._heed_wishes(event, privacy.switches)
        if self._is_off or self._is_private or event.withdrawal_reason == NO_TURN:
            return bare if bare.is_keyless else bare._replace(withdrawal_reason=NO_TURN)
        if event.kind == RECALLED and event.tool == PROMPT:
            self._for_next_prompt |= named
            return bare
        if privacy.redactor.rules and any(privacy.excludes(p, self._project) for p in named):
            self._is_withheld = True
            self._follower.drop_this_turns_tasks()
        bare = bare._replace(withdrawal_reason=event.withdrawal_reason)
        if self._is_withheld:
            return bare._replace(is_withheld=True)
        bare = bare._replace(named=self._stored_paths(named, event, privacy))
        return self._with_words(bare, self._follower.follow(event), privacy)

    def _heed_wishes(self, event: Event, switches: Switches) -> None:
        is_typed = event.kind in (PROMPT, ASIDE) or (event.kind, event.tool) == (RECALLED, PROMPT)
        if not is_typed:
            return
        if state := switch_in(event.text):
            self._is_off = state == OFF
            switches.note(self._session, event.at, state)
        public = without_private_spans(typed := without_placeholders(event.text))[0]
        if public != typed and not any(map(str.isalnum, public.replace(REDACTED, ""))):
            self._is_private = True

    def _stored_paths(self, named: set[str], event: Event, privacy: Privacy) -> list[str]:
        """Only the whole command shows which of its words are secrets."""
        command = event.text if event.kind == CALL and named else ""
        public = privacy.without_secrets(command)
        for folder, slash, name in (path.rpartition("/") for path in named if public != command):
            if name in command and name not in public:
                named = named - {folder + slash + name} | {folder + slash + REDACTED}
        stored = {privacy.stored_path(path, self._project, path in event.named) for path in named}
        return sorted(stored - {""})

    def _with_words(self, event: StoredEvent, found: Happening, privacy: Privacy) -> StoredEvent:
        clean = partial(privacy.clean, project=self._project)
        messages = (text for speaker, text in found.passages if speaker == COMMIT)
        return event._replace(
            passages=redacted_passages(found.passages, clean) or (),
            edited=[n for p in found.edited for n in privacy.file_names(p, self._project)] or (),
            read=[n for p in found.read for n in privacy.file_names(p, self._project)] or (),
            named=event.named or (),
            tool=found.tool,
            commits=tuple(commit_key(message) for message in messages if explains(message)),
            tasks=found.tasks and [clean(task) for task in found.tasks],
        )
