"""A turn's passages: told apart, cleared of layout, cut to fit a prompt, and cut up as evidence.

All of it works on redacted text, and by form alone, so it holds for any language.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby

from memwiki.sources.observation import Passage
from memwiki.text.prose import counted, sentences, shorten, without_middle
from memwiki.wiki.body import without_bullet
from memwiki.wiki.markup import CODE_SPAN, has_code_blocks
from memwiki.wiki.sessions import AGENT, COMMIT, PASTED, PERSON, PLAN, PROGRAM, SKILL, TOOL

_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})(\w*)[^\n`]*\n(.*?)(?:^[ \t]*\1|\Z)", re.S | re.M)
_MARKED_PASTE = re.compile(
    rf"{_FENCED.pattern}|<(paste\w*)[^<>]*>.*?</\4[^<>]*>|(?:^>.*?$\n?)+"
    r"|\A(?:\[[A-Z](?:[^\s\[\]]* ){4}[^\[\]]*\](?:\n\n|\Z))+",  # a client's notes before a prompt
    re.S | re.M,
)
_CODE = re.compile(
    rf"{_FENCED.pattern}|^(?: {{4}}|\t)[ \t]*+(?![-*+•] |\d+[.)] )[^\n]+|{CODE_SPAN}", re.S | re.M
)
_SPAN = re.compile(CODE_SPAN)
_NO_CODE = ("sh", "bash", "zsh", "shell", "console", "powershell", "text", "md", "markdown")
_LAYOUT = re.compile(r"(?m)^[ \t|:=*_─━—-]*$|^[ \t]*(?:#+ |>(?: |$))")
_BOLD = re.compile(r"(?a)\*\*(?<![\w/*)\]]..)(?![\s*])((?:(?!\*\*).)+)(?<![\s/(])\*\*(?![\w/*])")
_LOCAL_LINK = re.compile(r"(?a)\[(?<![\w)\]].)([^\[\]]+)\]\((?!http)(?=[^()]*[./#])[^()\0]*\)")
_WRAPPED = re.compile(r"(?m)(?<=\S)(?<!^\0)\n[ \t]*(?![-*+•$] |\d+[.)] |\0$)(?=\S)")
_AFTER_A_PLAN = "If you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\nUser feedback on this plan:"
_RUNS_ON = re.compile(r"(?<=[^\n]{60}[\w,])\n *(?=[a-z])")
_WORD = re.compile(r"[(\"'“¿¡*]*[^\W\d_]+(?:['’-][^\W\d_]+)*[^\w/=(]*")
_DOCUMENT = re.compile(r"(?m)^(?:#{1,4} |\|.*\|$| *(?:[-*]|\d+\.) (?:\*\*|.{300}))")
_LONGEST_TYPED, _LOG_LINES = 1500, 3
"""In a longer message, a part that is laid out as a document was most likely pasted."""
_LEAST_KEPT, _LONGEST_SENTENCE = 240, 720
_OF_THE_AGENT, _OF_A_QUESTION, _JUST_SAID, _OF_STEPS = 1000, 400, 200, 240
_LENGTHS = {COMMIT: 1000, PROGRAM: 1000, PASTED: 400, TOOL: 160, SKILL: 120}
"""In characters. A person's words and a plan are not cut."""
_TROUBLE = re.compile(r"`.*`(?: failed|: .*\b(?i:fail|error))|Then this worked", re.DOTALL)


def arranged(passages: Iterable[Passage]) -> Iterator[Passage]:
    """A person's words stay as they were typed, with what they pasted set apart."""
    for speaker, text in passages:
        if speaker == PERSON:
            parts = list(_typed_and_pasted(text))
        elif speaker == SKILL:  # it tells an agent what to do, and nothing of what happened
            parts = [Passage(SKILL, without_middle(_tight(text), _LEAST_KEPT))]
        elif speaker == COMMIT:
            subject, _, body = text.partition("\n")
            body = _around_code(body, partial(_WRAPPED.sub, " "))
            parts = [Passage(COMMIT, _tight(f"{subject}\n{body}"))]
        elif speaker == PLAN and text.startswith("Implement the following plan:"):
            parts = _plan_and_feedback(text)
        else:
            parts = [Passage(speaker, _prose(text) if speaker in (AGENT, PLAN) else _tight(text))]
        yield from (part for part in parts if part.text)


def _plan_and_feedback(text: str) -> list[Passage]:
    """To a plan that it hands on, Claude Code adds hints of its own, then the person's remark."""
    plan, hints, end = text.rpartition(_AFTER_A_PLAN)
    end, _, feedback = end.partition(_PLAN_FEEDBACK)
    return [Passage(PLAN, _prose(plan if hints else end)), *_typed_and_pasted(feedback)]


def _around_code(text: str, change: Callable[[str], str]) -> str:
    """`change` sees a NUL for each span, fenced block or indented line, and must keep it."""
    text, code = text.replace("\0", ""), list[str]()

    def set_aside(found: re.Match[str]) -> str:
        code.append(found[0])
        return "\0"

    prose = change((_CODE if has_code_blocks(text) else _SPAN).sub(set_aside, text)).split("\0")
    return "".join(
        part + kept for part, kept in zip(prose, [*code[: len(prose) - 1], ""], strict=True)
    )


def _tight(text: str) -> str:
    def tight(prose: str) -> str:
        return "\n".join(filter(None, (" ".join(line.split()) for line in prose.splitlines())))

    return _around_code(text, tight).strip("\n")


def without_bold(text: str) -> str:
    """Only a pair of marks goes, so `2**8` and `f(**a, **b)` stay even with no backticks."""
    return _around_code(text, partial(_BOLD.sub, r"\1")) if "**" in text else text


def _prose(markdown: str) -> str:
    """A block of code stays out. One that is marked as commands or as text stays as it is."""
    text = _around_code(markdown, lambda prose: _LAYOUT.sub("", _LOCAL_LINK.sub(r"\1", prose)))
    text = _tight(without_bold(text))
    if "```" not in text and "~~~" not in text:
        return text
    return _FENCED.sub(lambda block: block[3].rstrip() if block[2] in _NO_CODE else "[code]", text)


def _typed_and_pasted(text: str) -> Iterator[Passage]:
    lines = text.split("\n")
    pasted = set[int]()
    for found in _MARKED_PASTE.finditer(text):
        first = text.count("\n", 0, found.start())
        pasted.update(range(first, first + found[0].rstrip("\n").count("\n") + 1))
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for is_log, group in groupby(filled, lambda number: is_output(lines[number])):
        if is_log and len(run := list(group)) >= _LOG_LINES:
            pasted.update(run)
    if commands := [number for number in filled if lines[number].startswith(("$ ", "❯ "))]:
        outputs = (n for n in filled if is_output(lines[n]) or lines[n].startswith("  "))
        pasted.update(range(commands[0], max(commands[-1], *outputs, 0) + 1))
    if len(text) > _LONGEST_TYPED:
        pasted.update(number for number in filled if _DOCUMENT.match(lines[number]))
        # What lies between two pasted parts of a long message belongs to them.
        pasted.update(range(min(pasted), _end_of_paste(lines, max(pasted))) if pasted else ())
    for is_pasted, group in groupby(filled, pasted.__contains__):
        run = list(group)
        part = "\n".join(lines[run[0] : run[-1] + 1])
        yield Passage(PASTED, _tight(part)) if is_pasted else Passage(PERSON, part.strip())


def is_output(line: str) -> bool:
    """Of a program: it has more paths, numbers and signs than words."""
    pieces = without_bullet(line[:300]).split()
    if sum(not piece.isascii() and piece[0].isalpha() for piece in pieces) * 2 >= len(pieces):
        return False  # in a script without spaces, one piece is a whole clause
    return sum(bool(_WORD.fullmatch(piece)) for piece in pieces) * 2 < len(pieces) + 1


def _end_of_paste(lines: list[str], last: int) -> int:
    """A document runs on past its last heading, but a closing paragraph is the person's own."""
    if not lines[last].startswith("#") and not _DOCUMENT.match(lines[last]):
        return last + 1
    breaks = [n for n in range(last + 2, len(lines)) if not lines[n].strip()]
    closing = lines[breaks[-1] + 1 :] if breaks else []
    is_own = closing and all(line == without_bullet(line) for line in closing)
    return breaks[-1] if is_own else len(lines)


def lean(passages: Sequence[Passage]) -> list[Passage]:
    """What a model reads of a turn: the person, plans, commits, failures and the closing message.

    The agent's longest earlier remarks get the room that its closing message leaves.
    """
    spoken = [n for n, passage in enumerate(passages) if passage.speaker == AGENT]
    by_weight = sorted(spoken[:-1], key=lambda n: -len(passages[n].text))
    lengths, room = dict[int, int](), _OF_THE_AGENT
    for n in [*spoken[-1:], *by_weight]:
        if room >= _LEAST_KEPT and (not lengths or len(passages[n].text) >= _LEAST_KEPT):
            lengths[n] = room
            room -= len(passages[n].text)
    steps = [n for n, p in enumerate(passages) if p.speaker == TOOL and not _TROUBLE.match(p.text)]
    sizes = accumulate(min(len(passages[n].text), _LENGTHS[TOOL]) for n in reversed(steps))
    too_early = {n for n, size in zip(reversed(steps), sizes, strict=True) if size > _OF_STEPS}
    kept = []
    for n, (speaker, text) in enumerate(passages):
        is_answered = [p.speaker for p in passages[n + 1 : n + 2]] == [PERSON]
        if speaker == AGENT and (n in lengths or is_answered):
            kept.append(Passage(AGENT, without_middle(text, lengths.get(n, _OF_A_QUESTION))))
        elif speaker == TOOL and _TROUBLE.match(text):
            kept.append(Passage(TOOL, text))
        elif speaker != AGENT and n not in too_early:
            kept.append(Passage(speaker, without_middle(text, _LENGTHS.get(speaker, len(text)))))
    return kept


def typed(passages: Sequence[Passage], earlier: Sequence[Passage] = ()) -> list[Passage]:
    """The person's own words, each after the end of what the agent had just said."""
    kept, heard = list[Passage](), next((t for who, t in earlier[::-1] if who == AGENT), "")
    for speaker, text in passages:
        if speaker == AGENT:
            heard = text
        elif speaker == PERSON:
            end = heard[-_JUST_SAID:].partition(" ")[2] or heard[-_JUST_SAID:]
            heard = f"… {end}" if heard[_JUST_SAID:] else heard
            kept += [Passage(AGENT, " ".join(heard.split()))] if heard else []
            kept.append(Passage(PERSON, text))
            heard = ""
    return kept


def fitted(passages: Sequence[Passage], room: int) -> list[Passage]:
    """Within about so many characters. What a person typed is the last to lose its middle."""
    kept = _levelled(list(passages), room, lambda p: p.speaker in (PASTED, PLAN))
    kept = _without_asides(kept, room)
    kept = _levelled(kept, room, lambda p: p.speaker in (AGENT, PROGRAM, TOOL))
    kept = _levelled(kept, room, lambda p: p.speaker != PERSON)
    return _levelled(kept, room, lambda _: True)


def _size(passages: Iterable[Passage]) -> int:
    return sum(len(speaker) + len(text) + 3 for speaker, text in passages)


def _levelled(
    passages: list[Passage], room: int, may_cut: Callable[[Passage], bool]
) -> list[Passage]:
    """The longest are cut to one length, as far as it takes."""
    if (excess := _size(passages) - room) <= 0:
        return passages
    lengths = sorted((len(p.text) for p in passages if may_cut(p)), reverse=True)
    levels = ((sum(lengths[:n]) - excess) // n for n in range(1, len(lengths) + 1))
    level = max([_LEAST_KEPT, *levels])
    return [p._replace(text=without_middle(p.text, level)) if may_cut(p) else p for p in passages]


def _without_asides(passages: list[Passage], room: int) -> list[Passage]:
    """Between two tool calls, an agent mostly announces the next. The shortest remarks go first."""
    excess, gone = _size(passages) - room, set[int]()
    asides = [
        number
        for number, passage in enumerate(passages[:-1])
        if passage.speaker == AGENT and passages[number + 1].speaker != PERSON
        if len(passage.text) < _LEAST_KEPT
    ]
    for number in sorted(asides, key=lambda number: len(passages[number].text)):
        if excess > 0:
            gone.add(number)
            excess -= _size([passages[number]])
    mark = Passage(AGENT, f"[… {counted(len(gone), 'short remark')} left out of this turn …]")
    first = min(gone, default=None)
    return [
        mark if n == first else p for n, p in enumerate(passages) if n == first or n not in gone
    ]


def sentences_of(passages: Iterable[Passage]) -> Iterator[Passage]:
    """The least that can be quoted: a sentence, an item or a table's row."""
    for speaker, text in passages:
        columns: list[str] = []
        for line in _RUNS_ON.sub(" ", text).splitlines():
            if line.startswith("|") and line.endswith("|"):
                cells = [cell.strip() for cell in line[1:-1].split("|")]
                pairs = (
                    f"{name}: {cell}".lstrip(": ")
                    for name, cell in zip(columns, cells, strict=False)
                )
                line, columns = "; ".join(pairs), columns or cells
            else:
                columns = []
            for sentence in sentences(without_bullet(line).strip()):
                yield Passage(speaker, shorten(sentence, _LONGEST_SENTENCE))
