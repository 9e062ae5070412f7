"""The sessions, and the parts of sessions, that a person keeps out of memory.

They are noted at home, so that they hold for every wiki and every source.
"""

import re
from functools import cached_property

from memwiki.conversations.store import name_of
from memwiki.store.files import make_private
from memwiki.store.workspace import user_folder

OFF, ON, NEVER = "off", "on", "never"
# In an agent's terminal a leading `!` runs the rest as a command, which is no less of a wish.
_SWITCH = re.compile(r"\s*(?:!|<user_shell_command>\s*<command>)\s*/memory-(off|on)(?![\w-])", re.I)


def without_placeholders(prompt: str) -> str:
    """A client puts one where the person attached something."""
    return re.sub(r"\[(?:Image|Pasted text) #?\d+[^\]\n]*\]", "", prompt)


def switch_in(prompt: str) -> str:
    """`OFF`, `ON` or nothing."""
    found = _SWITCH.match(without_placeholders(prompt))
    return found[1].lower() if found else ""


class Switches:
    def __init__(self, may_write: bool = True) -> None:
        self._folder, self._may_write = user_folder() / "off", may_write

    @cached_property
    def _by_name(self) -> dict[str, set[tuple[int, str]]]:
        found = {}
        for file in self._folder.glob("[0-9a-f]" * 12):
            pairs = re.findall(r"(\d+) (\w+)", file.read_text("ascii", "replace"))
            found[file.name] = {(int(at), state) for at, state in pairs}
        return found

    def note(self, session: str, at: int, state: str) -> None:
        known = self._by_name.setdefault(name_of(session), set())
        if session and (at, state) not in known and name_of(session) not in self.never_captured():
            known.add((at, state))
            if self._may_write:
                make_private(self._folder)
                with (self._folder / name_of(session)).open("a", encoding="ascii") as file:
                    file.write(f"\n{at} {state}")

    def never_captured(self) -> dict[str, int]:
        """The names of those conversations, each with the time when a hook first saw that."""
        pairs = self._by_name.items()
        return {name: at for name, known in pairs for at, state in known if state == NEVER}

    def is_off(self, session: str, at: int) -> bool:
        known = self._by_name.get(name_of(session), set()) if self._by_name else set()
        _, state = max((switch for switch in known if switch[0] <= at), default=(0, ON))
        return state != ON or any(state == NEVER for _, state in known)
