"""The messages of one request. OpenAI's and Anthropic's are alike enough to be read as one."""

import re
from typing import Any

from memwiki.conversations.switches import OFF, ON, switch_in
from memwiki.sources.spoken import spoken
from memwiki.wiki.claims import digest

Message = dict[str, Any]
ITEMS = "memwiki: items"
"""Under this key, a message keeps the Responses API's items that it stands for, to be passed on."""

_COMMAND = re.compile(r"\s*!/memory-([a-z]+)\s*", re.IGNORECASE)
_SUMMARY = ("This session is being continued from", "Another language model started to solve")
"""So Claude Code and Codex open what stands for a history that they compacted."""


class History:
    def __init__(self, sent: list[Message], follows: str = "") -> None:
        """`follows` names what came before these, where the server keeps that."""
        self.messages: list[Message] = []
        """The commands to the proxy, and its answers to them, are left out."""
        self.command = ""
        """The last message asks this of the proxy."""
        self.is_off: bool | None = None
        """It is None where no message says."""
        self.new: list[Message] = []
        """These were said since the last answer."""
        for place, message in enumerate(sent):
            role = message.get("role")
            if role in ("system", "developer"):
                self.messages.append(message)
            elif role != "assistant":
                self._take(message)
            elif self.command:
                self.command, self.new = "", []
            else:
                self.messages.append(message)
                if place < len(sent) - 1:  # the last would be the start of the answer to come
                    self.new = []
        self.is_changed = self.messages != sent
        self.said = _dialogue(self.messages)
        # Commands are part of a conversation's identity: they may be all that tells two apart.
        dialogue = _dialogue(sent)
        self._prints = list(map(_fingerprint, dialogue))
        self._chain = [follows]
        for fingerprint in self._prints:
            self._chain.append(_digest(self._chain[-1], fingerprint))
        self._answers = [n for n, m in enumerate(dialogue) if m.get("role") == "assistant"]

    def _take(self, message: Message) -> None:
        blocks = _blocks(message)
        words = _own_last_words(blocks) if message.get("role") == "user" else ""
        found = _COMMAND.fullmatch(words)
        self.command = found[1].lower() if found else ""
        # A switch may also open a prompt, which is then passed on.
        self.is_off = {OFF: True, ON: False}.get(self.command or switch_in(words), self.is_off)
        if found:
            # A tool call that lost its result would be refused.
            message = {**message, "content": [b for b in blocks if _is_result(b)]}
        if not found or message["content"]:
            self.messages.append(message)
            self.new.append(message)

    @property
    def is_opening(self) -> bool:
        return not self._answers

    @property
    def first_mark(self) -> str:
        """It stands for the first words that are the user's own."""
        texts = (spoken(text) for message in self.said[:4] for text in _texts(message))
        return _digest(next(filter(None, texts), ""))

    @property
    def is_compacted(self) -> bool:
        return any(text.startswith(_SUMMARY) for m in self.said for text in _texts(m))

    @property
    def last_words(self) -> str:
        return "".join(_texts(self.said[-1])[-1:]).lstrip() if self.said else ""

    @property
    def mark(self) -> str:
        """It stands for all that was said so far."""
        return self._chain[-1]

    @property
    def last_mark(self) -> str:
        """It stands for the last message alone."""
        return _digest("awaited", *self._prints[-1:])

    @property
    def first_exchange(self) -> tuple[str, str] | None:
        """On the second turn, give the marks of the opening and of its answer."""
        if len(self._answers) != 1:
            return None
        return self._chain[self._answers[0]], self._chain[self._answers[0] + 1]

    def earlier_marks(self) -> list[str]:
        """List what earlier requests of this conversation may have left, the surest first."""
        marks = self._chain[:0:-1]
        if self._answers and (last := self._answers[-1]):
            # For a client that drops or shortens old messages: the last exchange alone or, while
            # its answer is not yet recorded, its question.
            marks.insert(len(marks) - last, _digest(*self._prints[last - 1 : last + 1]))
            marks.insert(-1, _digest("awaited", self._prints[last - 1]))
        return marks

    def marks_with(self, reply: Message) -> tuple[str, str]:
        """Give a mark for the whole conversation, and one for this exchange alone."""
        answer = _fingerprint(reply)
        return _digest(self.mark, answer), _digest(*self._prints[-1:], answer)

    def task(self) -> str:
        """Take the end of the latest prompt: clients put their own remarks before the person's."""
        prompts = (spoken(_text(m)) for m in reversed(self.said) if m.get("role") == "user")
        return next(filter(None, prompts), "")[-2000:]

    def with_context(self, context: str) -> list[Message]:
        """Put it at the start of the first user message, which every protocol and model has."""
        messages = list(self.messages)
        for place, message in enumerate(messages):
            if message.get("role") != "user" or ITEMS in message:
                continue
            content = message.get("content")
            if isinstance(content, str):
                messages[place] = {**message, "content": f"{context}\n\n{content}"}
            elif isinstance(content, list):
                at = sum(map(_is_result, _blocks(message)))  # results must come first
                block = {"type": "text", "text": context}
                messages[place] = {**message, "content": [*content[:at], block, *content[at:]]}
            break
        return messages


def own_words(message: Message) -> Message:
    """From a user's message, drop each text that is wholly the client's."""

    def is_own(block: Message) -> bool:
        text = str(block.get("text", ""))
        return block.get("type") != "text" or bool(spoken(text) and not text.startswith(_SUMMARY))

    is_users = message.get("role") == "user"
    return {**message, "content": [*filter(is_own, _blocks(message))]} if is_users else message


def _dialogue(messages: list[Message]) -> list[Message]:
    """Drop system text, which often holds the time of day, and the start of an answer."""
    said = [m for m in messages if m.get("role") not in ("system", "developer")]
    while said and said[-1].get("role") == "assistant":
        said.pop()
    return said


def _own_last_words(blocks: list[Message]) -> str:
    """Give the person's last words, if they may hold a command."""
    texts = [text for block in blocks if isinstance(text := block.get("text"), str)]
    if not any("!/" in text for text in texts):
        return ""
    return next(filter(None, map(spoken, reversed(texts))), "")


def _blocks(message: Message) -> list[Message]:
    content = message.get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def _is_result(block: Message) -> bool:
    return block.get("type") == "tool_result"


def _texts(message: Message) -> list[str]:
    return [str(b.get("text")) for b in _blocks(message) if b.get("type") == "text"]


def _text(message: Message) -> str:
    return "".join(_texts(message)).strip()


def _fingerprint(message: Message) -> str:
    """Hash what clients send back as they got it: not reasoning, cache marks or tool output."""
    calls = [*_blocks(message), *(message.get("tool_calls") or ())]
    ids = [c.get("id") for c in calls if c.get("type") in ("tool_use", "function")]
    ids += [message.get("tool_call_id"), *(c.get("tool_use_id") for c in calls)]
    return _digest(str(message.get("role")), _text(message), *map(str, filter(None, ids)))


def _digest(*texts: str) -> str:
    return digest(*texts)[:24]
