"""A command line as its simple commands, and the paths that it names."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

HEREDOC = re.compile(r"<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n(.*?)\n\s*\2\b", re.DOTALL)
_SEGMENT = re.compile(
    r"""((?:"(?:[^"\\]++|\\.)*+"|'[^']*+'|[^;&|\n"'\\]++|\\.|[^;&|\n]|(?<=>)&|&(?=>))++)([;&|\s]*)""",
    re.DOTALL,
)
_WORD = re.compile(r"[^ \t\r\n]+")
"""A shell knows no other spaces."""
_BEFORE_A_COMMAND = re.compile(r"\w+=|(?:sudo|time|env)$")
_REDIRECTS = re.compile(r"[\d&]?[<>](?!\w+>)")
_SOME_FOLDER = re.compile(r"""(?<![\w/])(?:\$\{?(?!HOME\b)\w+\}?|\$\([^()]{1,80}\))"?/""")
_BRACES = re.compile(r"(?<!\S)([^\s{}]*)\{([^\s{}]*,[^\s{}]*)\}(\S*)")
_WORKDIR = re.compile(r"""\b(?:workdir|cwd)["']?\s*[:=]\s*["'`]([^"'`\n]+)""")
_GIT_FOLDER = re.compile(r"git(?<!\wgit) -C ([^\s;&|]+)")
_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1).)*+)\1""")
_SEARCHES = re.compile(
    r"\b(?:[ef]?grep|rg|ag|ack|find|fd|Select-String|findstr)\b|\bgit\b.* (?:diff|show|-p)\b"
)
_PATH_LIKE = re.compile(r"(?<![\w.~+/\\-])[\w~+-]*+[./\\][\w.~@+/\\-]*+")


class Step(NamedTuple):
    words: list[str]
    """Less variables before it and redirections after."""
    then: str
    """What joins it to the next: `&&`, `||`, `|`, `&` or `;`."""


@lru_cache(maxsize=2000)
def steps_of(command: str) -> list[Step]:
    steps, bare = [], HEREDOC.sub(r"\3", command) if "<<" in command else command
    for segment, joint in _SEGMENT.findall(bare.replace("\\\n", " ")):
        words = _words_of(segment[:8000])
        while words and _BEFORE_A_COMMAND.match(words[0]):
            del words[0]
        while words[:2] in (["git", "-C"], ["git", "-c"]):
            del words[1:3]
        if words := list(takewhile(lambda word: not _REDIRECTS.match(word), words)):
            steps.append(Step(words, joint.strip().replace("|&", "|")[:2].strip() or ";"))
    return steps


def _words_of(segment: str) -> list[str]:
    with suppress(ValueError):
        if "'" in segment or '"' in segment or "\\" in segment:  # shlex is slow
            return shlex.split(segment)
    return _WORD.findall(segment)


def succeeds_with_all(steps: list[Step], place: int) -> bool:
    """Whether exit code 0 of the whole line shows that this step ran and succeeded."""
    joints = [step.then for step in steps]
    joints[-1] = "&" if joints[-1] == "&" else "&&"
    may_be_skipped = "||" in joints[:place]
    return joints[place] == "&&" and {*joints[place:]} <= {"&&", "|"} and not may_be_skipped


def paths_in(text: str) -> list[str]:
    likely = (run for run in text.split() if "/" in run or "." in run or "\\" in run)
    return _PATH_LIKE.findall(" ".join(likely))


def folders_of(command: str) -> list[str]:
    """Each that the command may be in, from where it started."""
    folders = [""]
    for words, _ in steps_of(command[:20_000]) if "cd " in command or "pushd " in command else ():
        if words[0].lstrip("(") in ("cd", "pushd") and words[1:] and len(folders) < 10:
            folders.append(posixpath.join(folders[-1], words[-1]))
    return folders + _GIT_FOLDER.findall(command)[:10]


def named_by(command: str) -> Iterator[str]:
    """Whatever may be a path, from each folder that the command may be in."""
    command = _SOME_FOLDER.sub("/", command) if "$" in command else command
    folders, steps = folders_of(command), steps_of(command[:20_000])
    arguments = [word for words, _ in steps for word in words[1:] if len(word) < 300]
    arguments += [
        before + choice + after
        for before, choices, after in _BRACES.findall(" ".join(arguments) if "{" in command else "")
        for choice in choices.split(",")
    ]
    for words, _ in steps:
        if words[0] == "find":  # the name is looked for under the folder
            arguments += (posixpath.join(words[1], word) for word in words[2:])
        elif words[0].endswith("sh") and len(words) > 2 and words[1].endswith("c"):
            arguments += named_by(words[2])
    yield from (named := {*arguments, *paths_in(command)})
    yield from (posixpath.join(folder, word) for word in named for folder in folders[1:])


def named_in_script(script: str) -> Iterator[str]:
    """By the commands in a program's strings, from each folder that it gives one."""
    folders = ["", *_WORKDIR.findall(script)[:10]]
    for _, command in _STRING.findall(script[:20_000]):
        yield from (
            posixpath.join(folder, path) for path in named_by(command) for folder in folders
        )


def searches(command: str) -> bool:
    """Whether its output may have lines of files that it does not name."""
    return bool(_SEARCHES.search(command))
