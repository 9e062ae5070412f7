"""Text from a source or a model is data: it must not become structure on a page."""

import re
from collections.abc import Callable

from memwiki.wiki.markup import CODE_SPAN

_SPAN = re.compile(CODE_SPAN)
_BOLD = re.compile(r"(?<![\w/*])\*\*(\w[^*]{0,200}?)\*\*(?![\w/*])")
_PUNCTUATED = re.compile(r"""([("'“]*)(.*?)((?:'s|[.,;:!?"'”)])*)""")
# Bare, these would turn into emphasis, or into an import in a file that an agent loads.
_HAZARD = re.compile(r"\w\*|\*[\w./]|\w_+(?![^\W_])(?!_)|(?<!\w)@[\w~./$]")
_CODE_LIKE = re.compile(
    r"[a-zA-Z\d]_[a-zA-Z\d]|^_\w|^--[a-z]|\w\(\)$|^\.[a-z]{3}|^[a-z]+[A-Z][a-z]+[A-Za-z]*$"
    r"|^[\w.~{}/-]+/$|^[./~]+/?\w.*/|/.*\.[a-z]{1,5}$"
    r"|^[\w.-]+\.(?:py|js|jsx|ts|tsx|rs|go|rb|java|c|h|sh|sql|md|json|jsonl|ya?ml|toml|csv|txt)$"
)
_ADDRESS = re.compile(
    r"((?:\bhttps?://|\bwww\.|(?<![\w.+/@-])[\w.+-]{1,64}@(?=[\w-]{1,64}\.[a-z]))"
    r"[^\s<>]*[\w/=#-])"
)
_BLOCK_START = re.compile(r"[#>+=|-]|\*(?=\s|\*|$)|_(?=[\s_]|$)|\[(?=[^\]]{0,200}\]:|[ xX]\])")
_LONGEST_CODE_WORD = 300


def inert(text: str, *, code_spans: bool = False) -> str:
    """One line of markdown that shows the text and opens no marker, link, HTML or block.

    With `code_spans`, paths and identifiers are put in backticks as well.
    """
    return guard_line(inert_fragment(" ".join(text.split()), code_spans=code_spans))


def inert_fragment(text: str, *, code_spans: bool = False) -> str:
    def words(prose: str) -> str:
        return " ".join(
            _addresses_set_off(w, code_spans) for w in _BOLD.sub(r"\1", prose).split(" ")
        )

    # Two spans that touched would be read as one longer fence.
    return map_prose(text, words, _tame_code).replace("``", "` `")


def guard_line(text: str) -> str:
    """Keep the start of a line from opening a heading, list, quote, table or fence."""
    if _BLOCK_START.match(text):
        return f"\\{text}"
    return guard_number(text)


def guard_number(text: str) -> str:
    return re.sub(r"^(\d{1,9})([.)])(?=\s|$)", r"\1\\\2", text)


def map_prose(text: str, prose: Callable[[str], str], code: Callable[[str], str] = str) -> str:
    """Apply one function outside code spans and another to each span."""
    if "`" not in text:
        return prose(text)
    parts, position = [], 0
    for span in _SPAN.finditer(text):
        parts += [prose(text[position : span.start()]), code(span[0])]
        position = span.end()
    return "".join([*parts, prose(text[position:])])


def code_span(text: str) -> str:
    return _tame_code(f"`{' '.join(text.split())}`")


def _tame_code(span: str) -> str:
    # One backtick on each side cannot be taken for a fence, and no tool finds a marker inside.
    content = span.strip("`").replace("`", "'").replace("<!--", "<! --").strip()
    return f"`{content}`" if content else ""


def _addresses_set_off(word: str, code_spans: bool) -> str:
    """Bare, an address becomes a link."""
    if word.isalnum():
        return word
    prose, *rest = [word] if "`" in word else _ADDRESS.split(word)
    if not rest:
        return _word(word, code_spans)
    parts = enumerate([prose, *rest])
    return "".join(code_span(part) if n % 2 else _word(part, False) for n, part in parts)


def _word(word: str, code_spans: bool) -> str:
    parts = _PUNCTUATED.fullmatch(word) if len(word) <= _LONGEST_CODE_WORD else None
    if parts and "`" not in word and "://" not in word:
        before, core, after = parts.groups()
        if core.endswith("(") and after.startswith(")"):
            core, after = f"{core})", after[1:]
        if _HAZARD.search(core) or (code_spans and _CODE_LIKE.search(core)):
            return f"{before}{code_span(core)}{after}"
    word = re.sub(r"\\(?![^\W_])", r"\\\\", word).replace("`", "\\`").replace("<", "&lt;")
    word = re.sub(r"(?<=\[)\[|\[(?=\[)|(?<=\])\(|(?<=%)%|(?<=~)~|~(?=~)", r"\\\g<0>", word)
    word = word.replace("*", "\\*")
    return re.sub(r"(?<![\w/])@(?=[\w~./$])", "&#64;", word)
