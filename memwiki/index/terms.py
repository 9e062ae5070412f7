"""Prepare text for SQLite's tokenizer, which on its own knows neither code nor most scripts."""

import re
import unicodedata

from memwiki.text.words import STOP_WORDS, stem, unhumped

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"

_HAS_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|[A-Z][a-z]{2})")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_LANGUAGE = re.compile(r"(?<![\w+#])([A-Za-z]\w{0,9})(\+\+|#)(?![A-Za-z_+#])")
# Wide ranges are slow to compile, so these wait until some text needs them.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+"
_CYRILLIC = "[\u0400-\u04ff]+"
_MOST_TERMS = 48


def indexed(text: str) -> str:
    """`refreshAccessToken` also as its words, `C++` as one word, CJK as pairs, Russian as stems."""
    if "++" in text or "#" in text:
        text = _LANGUAGE.sub(lambda m: m[1] + ("sharp " if m[2] == "#" else "plusplus "), text)
    if _HAS_HUMP.search(text):
        humped = (word for word in _ASCII_WORD.findall(text) if not word[1:].islower())
        text += "".join(f" {unhumped(word)}" for word in humped if _HAS_HUMP.search(word))
    if text.isascii():
        return text
    text = re.sub(_UNSPACED, _pairs, unicodedata.normalize("NFKC", text).casefold())
    return re.sub(_CYRILLIC, lambda m: stem(m[0].replace("ё", "е"), "russian"), text)


def _pairs(run: re.Match[str]) -> str:
    # The last character stands alone, so that a prefix search finds any single character.
    return f" {' '.join(run[0][n : n + 2] for n in range(len(run[0])))} "


def _words(text: str) -> list[str]:
    kept = (char if unicodedata.category(char)[0] in "LMN" else " " for char in text)
    return _ASCII_WORD.findall(text) if text.isascii() else "".join(kept).split()


def query_terms(text: str, *, keep_stop_words: bool = True) -> list[str]:
    """FTS5 terms for any text. A path or identifier counts as a phrase and as its words.

    Stop words are dropped, unless they are all there is and `keep_stop_words` is set.
    """
    terms: list[str] = []
    for piece in text[:4000].split():
        words = _words(indexed(piece).lower())
        if len(words) > 1 and piece.isascii() and "'" not in piece and not _HAS_HUMP.search(piece):
            terms.append(" ".join(words))
        terms += [
            word
            for number, word in enumerate(words)
            if not (number and len(word) == 1 and words[number - 1][1:] == word and word > "\u0e00")
        ]
    terms = list(dict.fromkeys(terms))
    meaningful = [term for term in terms if term not in STOP_WORDS]
    chosen = meaningful or (terms if keep_stop_words else [])
    return [
        f'"{t}"*' if len(t) == 1 and not t.isascii() and re.match(_UNSPACED, t) else f'"{t}"'
        for t in chosen[:_MOST_TERMS]
    ]
