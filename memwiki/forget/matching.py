"""Take out whatever has a text: passages, titles, keys, file names and lines of the log."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from memwiki.errors import MemwikiError, UsageError
from memwiki.forget.thinning import (
    as_previewed,
    delete_and_move,
    rewrite_lines,
    take_neutral_name,
    thinned,
    titles_of,
    wiki_folder_of,
)
from memwiki.privacy.banned import SHORTEST, Banned, ban_for, letters_of
from memwiki.privacy.secrets import REDACTED, without_spans
from memwiki.publish.wiki_map import WikiMap
from memwiki.store.workspace import is_page
from memwiki.text.encoding import text_in
from memwiki.text.lines import split_lines
from memwiki.text.prose import counted
from memwiki.wiki import catalog, forgotten
from memwiki.wiki.claims import CITED, MARKER, digest, plain
from memwiki.wiki.names import FOLDERS, LEDGER, MARKS_FILE, TEAM_FILE
from memwiki.wiki.page import Page
from memwiki.wiki.passages import PagePassage, passages_of

_NOT_WORDS = re.compile(rf"{MARKER.pattern}|{CITED}|<!-- *(?:human|memwiki):[\w:]+ *-->")
_OF_THE_FORMAT = (
    *("id", "type", "kind", "status", "authored_by", "created_at", "updated_at", "confidence"),
    *("schema_version", "sources", "session_ids", "memory_session_id", "title", "slug"),
    forgotten.KEY,
)
_OWN_WORDS = " . ".join(
    [*FOLDERS, *FOLDERS.values(), *_OF_THE_FORMAT, "memwiki", "observation", "claim", "Notes"]
)


class Matching:
    """It fills the changeset of a wiki."""

    def __init__(self, wiki: WikiMap, text: str) -> None:
        if len(letters_of(text).encode()) < SHORTEST:
            raise UsageError(f"--matching needs at least {SHORTEST} letters or digits.")
        self._wiki, self._text, self._ban = wiki, text.strip().casefold(), ban_for(text)
        self._banned = Banned([self._ban])
        if self.is_in(wiki.workspace.project) and not wiki.workspace.is_global:
            raise MemwikiError("That is in the project's own name, which every session's page has.")
        if self.is_in(_OWN_WORDS):
            raise MemwikiError("That is a word of the wiki's own format, which every page has.")
        self.preview: list[str] = []
        self._deleted: set[str] = set()
        self._moves: dict[str, str] = {}
        self._marks: set[str] = set()
        self._passages = self._files = 0

    def is_in(self, text: str) -> bool:
        return self._banned.is_in(text)

    @property
    def summary(self) -> str:
        return f"a text, in {counted(self._passages, 'passage')} and {counted(self._files, 'file')}"

    @property
    def has_found_it(self) -> bool:
        return bool(self._files)

    def erase(self) -> None:
        wiki, changeset = self._wiki, self._wiki.changeset
        changeset.withdraws = True
        for path in sorted(filter(is_page, wiki.outlines)):
            self._thin(path)
        for path in sorted(wiki.files - self._deleted - {TEAM_FILE, catalog.INDEX, catalog.LOG}):
            self._rename(path)
        self.preview += (f"{old}: becomes {new}" for old, new in sorted(self._moves.items()))
        delete_and_move(wiki, self._deleted, self._moves)
        for path in (catalog.INDEX, catalog.LOG):
            if gone := rewrite_lines(wiki, path, self._kept_line):
                self.preview += [f"{path}:", *(f"  - {plain(line).lstrip('- ')}" for line in gone)]
        for path in sorted(wiki.workspace.walk(LEDGER)):
            if rewrite_lines(wiki, path, self._ledger_line):
                self.preview.append(f"{path}: the names of files")
        self._files = len(changeset.changes())
        changeset.append(
            MARKS_FILE, [*forgotten.mark_lines(self._marks), forgotten.ban_line(self._ban)]
        )
        self.preview += self._staying()

    def _says_it(self, markdown: str) -> bool:
        words = _NOT_WORDS.sub("", markdown)
        return self.is_in(words) or self.is_in(plain(words))

    def _thin(self, path: str) -> None:
        if self._wiki.outlines[path].is_unreadable:
            self.preview.append(f"Not looked at, since it cannot be read: {path}.")
            return
        page, shown, marks = self._wiki.page(path), list[str](), set[str]()
        if not self._says_it(original := page.render()):
            return
        for passage in list(passages_of(page)):
            if self._says_it("".join(block.source for block in passage.blocks)):
                shown.append(as_previewed(passage))
                marks |= self._take(passage)
        self._passages += len(shown)
        titles = list(filter(self._says_it, titles_of(page)))
        shown += (f"(a title) {title}" for title in titles)
        marks |= set(map(forgotten.title_mark, titles))
        shown += (f"(a key) {key}" for key in self._drop_values(page))
        page = thinned(page, marks)
        if page.type != "session" and self._says_it(page.title):
            # Its file name may have only a part of the text.
            self._moves[path] = take_neutral_name(page, with_title=True)
        text = self._without_the_rest(page)
        if text != original:
            is_blank = not any(block.is_filled for block in page.blocks)
            is_emptied = is_blank and page.head.word("kind") != "repo"
            self.preview.append(f"{path}: the whole page" if is_emptied else f"{path}:")
            self.preview += (f"  - {line}" for line in shown)
            self._wiki.put(path, page.encoding.encode(text))
            self._marks |= marks
            if is_emptied:
                self._deleted.add(path)
                self._moves.pop(path, None)
                self._marks.add(forgotten.page_mark(path))

    def _take(self, passage: PagePassage) -> set[str]:
        """Give the marks that keep it out of a merge."""
        block = passage.blocks[0]
        if passage.is_human and (left := _opening_to_keep(passage)):
            if left == "|":
                block.source = without_spans(block.source, self._banned.spans(block.source))
            else:
                block.source = f"{left}{REDACTED}{passage.page.newline}"
            for more in passage.blocks[1:]:
                passage.page.remove(more)
        elif passage.is_human:
            passage.remove_by_hand()
        elif passage.id == passage.entry and block.claim:  # it ties the rest to its observation
            files = re.sub(
                r"`[^`]*`", lambda m: "`…`" if self.is_in(m[0]) else m[0], block.claim.text
            )
            passage.page.rewrite(block, block.claim._replace(text=files))
        else:
            return {passage.id}
        return set()

    def _drop_values(self, page: Page) -> list[str]:
        keys = [key for key in page.head.values if key not in _OF_THE_FORMAT]
        keys = [key for key in keys if self.is_in(page.head.entry(key))]
        for key in keys:
            entry, value = page.head.entry(key), page.head.values[key]
            inner = value.values() if isinstance(value, dict) else value
            if self.is_in(entry.partition(":")[0]) or isinstance(value, str):
                page.head = page.head.with_entry(key, "")
            elif not all(isinstance(item, str) for item in inner):  # nested, so only the words go
                hidden = without_spans(entry, self._banned.spans(entry))
                page.head = page.head.with_entry(key, hidden.replace(REDACTED, "redacted"))
            elif isinstance(value, dict):
                pairs = {k: v for k, v in value.items() if not self.is_in(f"{k} . {v}")}
                page.head = page.head.with_value(key, pairs)
            else:
                page.head = page.head.with_value(key, [i for i in value if not self.is_in(i)])
        return keys

    def _without_the_rest(self, page: Page) -> str:
        """Redact what is no passage, such as a comment, or frontmatter that cannot be read."""
        lines = []
        for line in split_lines(page.render()):
            is_ours = MARKER.search(line) or line.partition(":")[0] in _OF_THE_FORMAT
            is_free = not is_ours or (page.head.problem and line.startswith("title"))
            lines.append(without_spans(line, self._banned.spans(line)) if is_free else line)
        return "".join(lines)

    def _rename(self, path: str) -> None:
        wiki, folder = self._wiki, wiki_folder_of(path)
        name, extension = posixpath.splitext(path.removeprefix(f"{folder}/"))
        if path in self._moves or not self.is_in(name):
            return
        if is_page(path) and not wiki.outlines[path].read_only:
            self._moves[path] = take_neutral_name(page := wiki.page(path), with_title=False)
            wiki.put(path, page.to_bytes())
        else:
            self._moves[path] = posixpath.join(folder, f"file-{digest(path)[:6]}{extension}")

    def _kept_line(self, line: str) -> str:
        return "" if self._says_it(line) and line[0] != "#" else line

    def _ledger_line(self, line: str) -> str:
        """This is the one change to a ledger's old lines."""
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            entry = json.loads(line)
            if (files := [f for f in entry["files"] if not self.is_in(f)]) != entry["files"]:
                kept = entry | {"files": files}
                text = json.dumps(kept, ensure_ascii=False, separators=(",", ":"))
                return text + line[len(line.rstrip()) :]
        return line

    def _staying(self) -> Iterator[str]:
        longer: set[str] = set()
        for path in sorted(self._wiki.files):
            with suppress(MemwikiError):
                text = text_in(self._wiki.read(path)).casefold()
                if path.lower().endswith(".md"):
                    words = _NOT_WORDS.sub("", text) if self._text in text else ""
                    longer.update(word for word in re.findall(r"\w+", words) if self._text in word)
                elif self._text in text:
                    yield f"Kept, though it has the text, since it is no page: {path}."
        if longer:
            listed = ", ".join(sorted(longer)[:12])
            yield f"Kept, since so short a text counts only as a word: {listed}."


def _opening_to_keep(passage: PagePassage) -> str:
    """Give the bar of a table's first row, or the bullet of an item that has others under it."""
    blocks, first = passage.page.blocks, passage.blocks[0].source
    after = "".join(b.source for b in blocks[blocks.index(passage.blocks[-1]) + 1 :][:1])
    if "|" in first and re.fullmatch(r"[\s|:-]*-[\s|:-]*", after) and "|" in after:
        return "|"
    bullet, inner = (
        re.match(r"( *)(?:[-*+]|\d+[.)]) ", line) for line in (first, after.expandtabs())
    )
    return bullet[0] if bullet and inner and len(inner[1]) > len(bullet[1]) else ""
