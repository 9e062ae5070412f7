"""Read YAML frontmatter without retyping it, and edit it by key without moving other bytes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from memwiki import limits
from memwiki.text.encoding import legible
from memwiki.text.lines import count_newlines, newline_of, split_lines

_OPENER = re.compile(r"(?:[ \t]*(?:\r\n|\r|\n))*+[ \t]*---[ \t]*(?:\r\n|\r|\n)")
_CLOSER = re.compile(r"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n|\r|\n|\Z)")
# YAML breaks lines at these, and refuses control characters; the page does neither.
_FOREIGN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_WORD, _QUOTED = r"[A-Za-z0-9][\w.-]*(?::[\w.-]+)*", r'[^"\\\r\n\t]*'
_ITEM = rf'(?:\d+|"{_QUOTED}")'
_PLAIN_ITEM = re.compile(rf'(\d+)|"({_QUOTED})"')
_PLAIN_LINE = re.compile(
    rf'^([a-z_]{{1,40}}): (?:({_WORD})|"({_QUOTED})"|(\[(?:{_ITEM}(?:, {_ITEM})*)?\]|\{{\}}))\r?$',
    re.MULTILINE,
)
_NULLS = ("", "~", "null", "Null", "NULL")
_BARE_KEYS = ("type", "kind", "status", "authored_by")
_BaseLoader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Problem(NamedTuple):
    line: int
    cause: str


class _Loader(_BaseLoader):  # type: ignore[misc]
    """Leaves every scalar a string, so that `1.10` and `no` stay as written."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else None
            if name is None or name in seen:
                cause = f"`{name}` is set twice" if name else "a value starts with { or ["
                raise yaml.MarkedYAMLError(problem=cause, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


class _Entry(NamedTuple):
    """Offsets into the raw head."""

    start: int
    key_end: int
    value_start: int
    value_end: int
    node: yaml.Node


@dataclass(frozen=True)
class Head:
    """Everything before the body. Keys are matched in any letter case."""

    raw: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    problem: Problem | None = None
    span: tuple[int, int] = (0, 0)
    """Where the YAML lies in `raw`."""

    def text(self, key: str) -> str:
        value = self.values.get(key)
        return value.strip() if isinstance(value, str) and value not in _NULLS else ""

    def word(self, key: str) -> str:
        return self.text(key).lower()

    def number(self, key: str) -> float | None:
        text = self.text(key).replace(",", ".")
        try:
            return float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            return None

    def items(self, key: str) -> list[str]:
        """A list, or a lone value as a list of one."""
        value = self.values.get(key)
        items = (_item(item) for item in (value if isinstance(value, list) else [value]))
        return [item for item in items if item not in _NULLS]

    def pairs(self, key: str) -> dict[str, str]:
        value = self.values.get(key)
        pairs = value.items() if isinstance(value, dict) else ()
        return {name: text for name, text in pairs if isinstance(text, str)}

    def line_of(self, key: str) -> int:
        pattern = rf"""[\r\n]["']?{re.escape(key)}["']?[ \t]*:"""
        found = re.search(pattern, self.raw, re.IGNORECASE) if key in self.values else None
        return count_newlines(self.raw[: found.end()]) + 1 if found else 1

    def entry(self, key: str) -> str:
        """The whole lines that hold a key."""
        return self.raw[slice(*self._lines_of(key))]

    def with_entry(self, key: str, lines: str) -> "Head":
        return self._spliced(*self._lines_of(key), lines)

    def with_value(self, key: str, value: object) -> "Head":
        rendered = _render(key, value)
        entry = self._entries.get(key)
        if entry is None:
            return self.with_entry(key, f"{key}: {rendered}{newline_of(self.raw)}")
        old = self.raw[entry.key_end : entry.value_end]
        if not count_newlines(old) and entry.value_start < entry.value_end:
            return self._spliced(entry.value_start, entry.value_end, rendered)
        if " #" in old:  # a person's comment inside the value would go with it
            return self
        return self._spliced(entry.key_end, entry.value_end, f": {rendered}")

    def with_items(self, key: str, items: Sequence[object]) -> "Head":
        """Add to a list what it lacks, in the style the list already has."""
        known = set(self.items(key))
        new = [item for item in dict.fromkeys(items) if str(item) not in known]
        if not new:
            return self
        if key in self._entries and self.values[key] and isinstance(self.values[key], list):
            return self._extended(self._entries[key], [_render("", item) for item in new], "- ")
        return self if self.pairs(key) else self.with_value(key, [*self.items(key), *new])

    def with_pairs(self, key: str, pairs: Mapping[str, str]) -> "Head":
        new = {name: value for name, value in pairs.items() if name not in self.pairs(key)}
        if not new or self.items(key):
            return self
        if not self.values.get(key) or isinstance(self.values[key], str):
            return self.with_value(key, new)
        return self._extended(
            self._entries[key], [_render("", dict([p]))[1:-1] for p in new.items()]
        )

    def _extended(self, entry: _Entry, items: list[str], bullet: str = "") -> "Head":
        last = entry.node.value[-1]
        if entry.node.flow_style:  # type: ignore[attr-defined]
            end = self._offset((last[1] if isinstance(last, tuple) else last).end_mark)
            return self._spliced(end, end, "".join(f", {item}" for item in items))
        end = self._line_end(entry.value_end)
        indent = " " * entry.node.start_mark.column
        lines = "".join(f"{indent}{bullet}{item}{newline_of(self.raw)}" for item in items)
        return self._spliced(end, end, lines)

    def _spliced(self, start: int, end: int, text: str) -> "Head":
        """The edited head, or this one where exotic YAML would make the edit unsafe."""
        head, rest = split_head(self.raw[:start] + text + self.raw[end:])
        return self if self.problem or head.problem or rest else head

    def _lines_of(self, key: str) -> tuple[int, int]:
        entry = self._entries.get(key)
        return (entry.start, self._line_end(entry.value_end)) if entry else (self.span[1],) * 2

    def _line_end(self, offset: int) -> int:
        return next(start for start in self._line_starts if start >= offset)

    def _offset(self, mark: Any) -> int:
        return int(self._line_starts[mark.line] + mark.column)

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [self.span[0]]
        for line in split_lines(self.raw[slice(*self.span)]):
            starts.append(starts[-1] + len(line))
        return starts

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        if not self.values:
            return {}
        entries = {}
        root: Any = yaml.compose(_for_yaml(self.raw[slice(*self.span)]), _BaseLoader)
        for key, node in root.value:
            last = node
            # A block collection ends where the next key starts; its last scalar is the true end.
            while isinstance(last, yaml.CollectionNode) and not last.flow_style:
                last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
            marks = (key.start_mark, key.end_mark, node.start_mark, last.end_mark)
            start, key_end, value_start, value_end = map(self._offset, marks)
            if value_start < key_end:  # an alias, whose marks are its anchor's
                value_start = value_end = self._line_end(key_end)
            value_end = len(self.raw[:value_end].rstrip())
            entries[_key_name(key.value)] = _Entry(start, key_end, value_start, value_end, node)
        return entries


def split_head(text: str) -> tuple[Head, str]:
    """The head and the body. A head that cannot be read says why in `problem`."""
    opener = _OPENER.match(text)
    if not opener:
        return Head(), text
    first_line = count_newlines(opener[0]) + 1
    closer = _CLOSER.search(text, opener.end())
    if not closer:
        return Head(problem=Problem(first_line - 1, "the frontmatter has no closing ---")), text
    raw, span = text[: closer.end()], (opener.end(), closer.start())
    loaded = _load(_for_yaml(raw[slice(*span)]))
    if isinstance(loaded, Problem):
        return Head(raw, {}, Problem(first_line + loaded.line, loaded.cause), span), text[
            len(raw) :
        ]
    values = {_key_name(key): value for key, value in loaded.items()}
    return Head(raw, values, None, span), text[len(raw) :]


def new_head(values: Mapping[str, object], newline: str = "\n") -> Head:
    lines = ["---", *(f"{key}: {_render(key, value)}" for key, value in values.items()), "---", ""]
    return split_head(newline.join(lines))[0]


def _load(source: str) -> dict[str, Any] | Problem:
    if len(source) > limits.FRONTMATTER_CHARS:
        return Problem(0, f"the frontmatter is over {limits.FRONTMATTER_CHARS:,} characters")
    if (plain := _load_plain(source)) is not None:
        return plain
    try:
        if too_deep := _too_deep(source):
            return too_deep
        loaded = YAMLHandler().load(source, Loader=_Loader)
    except yaml.YAMLError as error:
        return _explain(error, source)
    if loaded and not isinstance(loaded, dict):
        return Problem(0, "the frontmatter is not `key: value` lines")
    return loaded or {}


def _load_plain(source: str) -> dict[str, Any] | None:
    """The simple lines that memwiki itself writes, several times faster than YAML; else None."""
    found = _PLAIN_LINE.findall(source)
    values: dict[str, Any] = {}
    for key, word, quoted, listed in found:
        if listed[:1] == "[":
            values[key] = [number or text for number, text in _PLAIN_ITEM.findall(listed)]
        else:
            values[key] = {} if listed else word or quoted
    is_whole = len(values) == len(found) == source.count("\n") == count_newlines(source)
    return values if is_whole else None


def _too_deep(source: str) -> Problem | None:
    """The loader recurses, and in C it would crash; the event stream does not."""
    if sum(map(source.count, ("[", "{", "- ", "? ", "\n ", "\r "))) < limits.YAML_DEPTH:
        return None
    depth = 0
    for event in yaml.parse(source, _BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.YAML_DEPTH:
            return Problem(
                getattr(event.start_mark, "line", 0), f"nested over {limits.YAML_DEPTH} levels deep"
            )
    return None


def _explain(error: yaml.YAMLError, source: str) -> Problem:
    cause = str(getattr(error, "problem", None) or error)
    mark = getattr(error, "problem_mark", None)
    if "flow" in str(getattr(error, "context", "")) or "end of stream" in cause or "':'" in cause:
        mark = getattr(error, "context_mark", None) or mark  # where the unfinished value starts
    lines = split_lines(source)
    line = min(mark.line if mark else 0, len(lines) - 1)
    if "mapping values are not allowed" in cause:
        cause = "a value contains `: `; put the value in quotes"
    elif "starts with {" in cause or "cannot start any token" in cause:
        tabbed = lines[line].startswith("\t")
        cause = "a tab indents the line" if tabbed else f"{cause}; put the value in quotes"
    return Problem(line, cause)


def _for_yaml(source: str) -> str:
    return _FOREIGN.sub(" ", legible(source))


def _key_name(key: str) -> str:
    return key.strip().lower()


def _item(value: object) -> str:
    if isinstance(value, list) and value:  # an unquoted [[link]] parses as nested lists
        inner = value[0][0] if isinstance(value[0], list) and value[0] else value[0]
        return f"[[{inner}]]" if isinstance(inner, str) else ""
    return value.strip() if isinstance(value, str) else ""


def _render(key: str, value: object) -> str:
    if key in _BARE_KEYS and str(value).isalpha():
        return str(value)
    return _FOREIGN.sub(" ", json.dumps(value, ensure_ascii=False))
