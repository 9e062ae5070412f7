"""What a shell command did, read from the command and its output. No model is needed.

Success is told only where the exit code or the output shows it.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.secrets import redact_secrets
from memwiki.sources.shell import HEREDOC, Step, steps_of, succeeds_with_all
from memwiki.text.prose import shorten

GIT, TESTS, ERRORS = "git", "tests", "errors"
"""The kinds of line that a command gives."""
_TEST = re.compile(
    r"(?:(?:npx|uvx?|poetry|pipenv|bundle|pnpm|yarn|bunx|timeout \w+)(?: run| exec)? )?(?:\S*/)?"
    r"(?:(?:python[\d.]* -m )?(?:pytest|unittest|tox|nox)|jest|vitest|mocha|rspec|phpunit|ctest"
    r"|(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mix|swift|make|just|mvnw?|gradlew?|playwright)"
    r"(?: run| -\S+)* (?:test[\w:-]*|nextest|check$))(?: |$)"
)
_GIT = re.compile(
    r"git (?:commit|push|pull|merge|rebase|revert|cherry-pick|reset|tag [^-]|tag -[as]|stash$"
    r"|checkout -b|switch -c)(?!-)|gh (?:pr (?:create|merge)|release create)"
)
_DOES_NOTHING = {"--version", "--help", "--collect-only", "--co", "--no-run", "--list", "--dry-run"}
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "bat", "grep", "rg")
_LOOKERS = (*_READERS, "ls", "find", "test", "[", "which", "diff", "wc", "echo", "tee", "command")
_LOOKERS_AND_SETUP = (*_LOOKERS, "cd", "source", ".", "export", "set", "true")

_COUNT = re.compile(r"\b(\d+) (passed|failed|passing|failing|skipped|errors?)\b")
_TOTALS = re.compile(r"\b\d+ (?:pass|fail)(?:ed|ing)\b|\b\d+ (?:errors?|skipped) in \d")
_WENT_WELL = re.compile(r"(?im)(?<!not )\ball (?:\w+ )?tests passed|^ok\b|test result: ok")
_WENT_BADLY = re.compile(
    r"(?m)^(?:--- )?FAIL(?:ED)?\b|^not ok\b|result: FAILED|^error: (?:test|\d+ targets?) failed"
)
_GAVE_UP = re.compile(r"npm (?:ERR!|error)|make: \*\*\*")
_NEVER_STARTED = re.compile(r"\bcd: |command not found|Missing script|No module named pytest")
_COMPLAINT = re.compile(
    r"(?m)^(?:\S*sh: (?:line )?(?:\d+: )?)?(?P<program>\S+?)"
    r"(?: ERR!| error\b|: \*\*\*|: error\b|: (?:command )?not found|: No such file)"
)
_COMMITTED = re.compile(r"(?m)^\[\S+ (?:\S+ )?([0-9a-f]{7})[0-9a-f]*\] (.*)")
_COMMIT = re.compile(r"\bgit(?: -[Cc] \S+)* commit\b")
_PULL_REQUEST = re.compile(r"(?m)^https://\S+/pull/\d+")
_MERGED = re.compile(r"(?m)^(?:Fast-forward|Merge made by|Successfully rebased)")
_SWITCHED = re.compile("Switched to a new branch")
_SIGNS = {
    "git push": re.compile(r"(?m)^ [ +*-] (?:\w+\.\.\.?\w+|\[new \w+\]) +\S+ -> |set up to track"),
    "git pull": _MERGED,
    "git merge": _MERGED,
    "git rebase": _MERGED,
    "git revert": _COMMITTED,
    "git cherry-pick": _COMMITTED,
    "git reset": re.compile("HEAD is now at"),
    "git stash": re.compile("Saved working directory"),
    "git checkout": _SWITCHED,
    "git switch": _SWITCHED,
    "gh pr create": _PULL_REQUEST,
}
_PUSH_FAILED = re.compile(r"failed to push|\[(?:remote )?rejected\]|has no upstream branch")
_REFUSED = re.compile(rf"{_PUSH_FAILED.pattern}|already exists|CONFLICT")
_CAUSE = re.compile(r"(?i)\b(?:\w*error|\w*exception|fatal|failed|cannot|not found|denied|panic)\b")
_TRAILER = re.compile(r"(?im)^(?:[\w-]+-by|related|refs?):.*|^(?:fixes|closes) #\d+.*|^🤖.*")


class Effects(NamedTuple):
    lines: list[tuple[str, str]]
    """Each with its kind."""
    read: list[str]
    messages: list[str]
    """Of the commits that it made."""


def effects_of(command: str, output: str, failed: bool | None) -> Effects:
    """`failed` is None where the exit code is not known."""
    output, steps = strip_terminal_escapes(output), steps_of(command)[:40]
    if _failed_before_a_pipe(steps, output):
        failed = True
    effects = Effects([], [w for step in steps for w in _paths(step.words)], [])
    suspects: list[str] = []
    for place, (words, then) in enumerate(steps):
        line, kind = _shown(words), _kind_of(words)
        is_done = failed is False and succeeds_with_all(steps, place)
        if kind == TESTS and (verdict := _verdict(steps, place, output, failed)):
            effects.lines.append((TESTS, f"`{line}`: {verdict}"))
            is_done = "pass" in verdict and "fail" not in verdict
            # What came before it let it run, and what follows a failure did not.
            suspects = suspects if verdict == "result not shown" else []
            if "fail" in verdict and then == "&&":
                suspects = [line]
                break
        elif kind == GIT:
            message = redact_secrets(_message(command, steps, place))
            is_done |= _push_was_reached(steps[place:], output)
            if told := _git_line(line, message, output, is_done):
                effects.lines.append((GIT, told))
                effects.messages.extend([message] if message else [])
                is_done = True
        if is_done:
            suspects = []
        elif words[0] not in _LOOKERS_AND_SETUP:
            suspects.append(line)
        if then == ";" and steps[place + 1 :]:
            suspects = []
    if failed and suspects:
        cause = shorten(redact_secrets(" ".join(_cause(output).split())), 200)
        culprit = shorten(" && ".join(suspects), 160)
        effects.lines.append((ERRORS, f"`{culprit}` failed{f': {cause}' if cause else ''}"))
    return effects


def tells_its_outcome(command: str) -> bool:
    """Whether its output is read even when it did not fail."""
    steps = steps_of(command)[:40]
    return bool(_piped_programs(steps)) or any(_kind_of(step.words) for step in steps)


def _piped_programs(steps: list[Step]) -> list[str]:
    return [words[0] for words, then in steps if then == "|" and words[0] not in _LOOKERS_AND_SETUP]


def _failed_before_a_pipe(steps: list[Step], output: str) -> bool:
    """The exit code is then that of `tail`, so only the program's or the shell's word tells."""
    complaints = (found["program"] for found in _COMPLAINT.finditer(output))
    return bool(programs := _piped_programs(steps)) and any(p in programs for p in complaints)


def doing(command: str) -> list[str]:
    """The words of those steps that do more than look or prepare."""
    steps = steps_of(command)[:40]
    return [word for words, _ in steps if words[0] not in _LOOKERS_AND_SETUP for word in words]


def as_typed(command: str) -> str:
    """With its variables, which may be what made it work, and without the code it was fed."""
    return _shown([HEREDOC.sub(r"<<…\3", command)], 200)


def _kind_of(words: list[str]) -> str:
    line = " ".join(words)
    if _DOES_NOTHING.intersection(words):
        return ""
    return TESTS if _TEST.match(line) else GIT if _GIT.match(line) else ""


def _shown(words: list[str], length: int = 120) -> str:
    return shorten(redact_secrets(" ".join(" ".join(words).split())).replace("`", "'"), length)


def _paths(words: list[str]) -> list[str]:
    named = [word for word in words[1:] if not word.startswith("-")]
    named = named[words[0] in ("sed", "grep", "rg") :] if words[0] in _READERS else []
    return [word for word in named if re.fullmatch(r"[\w./-]*[./][\w./-]*\w", word)]


def _cause(output: str) -> str:
    causes = [line for line in output.splitlines() if _CAUSE.search(line) and len(line) < 1000]
    exact = [line for line in causes if re.search(r"(?i)(?:error|exception|fatal)\S*:", line)]
    lines = f"\n{output}".rpartition("\nOutput:\n")[2].strip().splitlines()
    lines = [line for line in lines if not line.startswith("Exit code")]
    # Where a program says only one line, that is the cause, in whatever words.
    return "".join((exact or causes or (lines if len(lines) == 1 else []))[:1]).strip()


def _verdict(steps: list[Step], place: int, output: str, failed: bool | None) -> str:
    """Empty for tests that may never have run."""
    doers = [n for n, step in enumerate(steps) if step.words[0] not in _LOOKERS_AND_SETUP]
    has_passed = failed is False and succeeds_with_all(steps, place)
    if sum(_kind_of(step.words) == TESTS for step in steps) > 1:  # whose output is whose?
        return "passed" if has_passed else "result not shown"
    told = _counts(output)
    if re.search("fail|error", told):
        return told if "fail" in told else f"failed ({told})"
    if has_passed:
        return told or "passed"
    if not told and _NEVER_STARTED.search(output):
        return ""
    is_to_blame = failed and place == len(steps) - 1 and (told or place == doers[0])
    if is_to_blame or _WENT_BADLY.search(output) or (doers == [place] and _GAVE_UP.search(output)):
        return f"failed ({told})" if told else "failed"
    if told or (not failed and _WENT_WELL.search(output)):
        return told or "passed"
    return "" if failed and place != doers[0] else "result not shown"


def _counts(output: str) -> str:
    """The last totals, but no failure is forgotten. Cargo gives totals for each target."""
    counts = Counter[str]()
    for line in filter(_TOTALS.search, output.splitlines()):
        for number, word in _COUNT.findall(line):
            if int(number[:9]):
                earlier = counts[word] if line.startswith("test result:") else 0
                counts[word] = earlier + int(number[:9])
    return ", ".join(f"{number} {word}" for word, number in counts.items())


def _message(command: str, steps: list[Step], place: int) -> str:
    """Empty unless the step is a commit."""
    words = steps[place].words
    if words[:2] != ["git", "commit"]:
        return ""
    given = [text for flag, text in pairwise(words) if re.fullmatch(r"-[a-z]*m|--message", flag)]
    given += [word[10:] for word in words if word.startswith("--message=")]
    if not given or "$(" in given[0]:
        # A here-document follows its commit, unless it was written to a file first.
        bare = HEREDOC.sub(lambda document: " " * len(document[0]), command)
        starts = [found.start() for found in _COMMIT.finditer(bare)]
        earlier = sum(step.words[:2] == ["git", "commit"] for step in steps[:place])
        start, end = [*starts[earlier:], len(command), len(command)][:2]
        documents = list(HEREDOC.finditer(command, 0, end))
        own = [found for found in documents if found.start() > start]
        from_a_file = any(word in ("-F", "--file") or word[:7] == "--file=" for word in words)
        given = [found[4] for found in own[:1] or (documents[-1:] if from_a_file else [])]
    return _TRAILER.sub("", "\n\n".join(given)).strip()


def _logged(message: str) -> re.Pattern[str]:
    """The commit as `git commit` or `git log --oneline` prints it."""
    subject = re.escape(message.partition("\n")[0])
    return re.compile(rf"(?m)^(?:\[\S+ (?:\S+ )?)?([0-9a-f]{{7}})\w*\]? (?:\(.*\) )?({subject})")


def _push_was_reached(steps: list[Step], output: str) -> bool:
    """Then the steps that `&&` put before it succeeded."""
    for step, following in pairwise(steps):
        if step.then != "&&":
            break
        if following.words[:2] == ["git", "push"] and step.words[:2] != ["git", "push"]:
            return bool(_PUSH_FAILED.search(output) or _SIGNS["git push"].search(output))
    return False


def _git_line(line: str, message: str, output: str, is_done: bool) -> str:
    """Empty unless it is known to have succeeded."""
    if line.startswith("git commit"):
        made = (message and _logged(message).search(output)) or _COMMITTED.search(output)
        subject = redact_secrets(made[2]) if made else message.partition("\n")[0]
        told = f"Committed{f' `{made[1]}`' if made else ''}{f': {subject}' if subject else ''}"
        return told if made or is_done else ""
    is_shown = any(line.startswith(name) and sign.search(output) for name, sign in _SIGNS.items())
    if not is_done and (not is_shown or _REFUSED.search(output)):
        return ""
    if line.startswith("gh pr create"):
        return " ".join(["Opened a pull request", *_PULL_REQUEST.findall(output)[:1]])
    return f"`{line}`"
