"""Take out whatever has a text: passages, titles, keys, file names and lines of the log."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from memwiki.errors import MemwikiError, UsageError
from memwiki.forget.erase import new_name
from memwiki.privacy.banned import SHORTEST, Banned, ban_for, letters_of
from memwiki.privacy.secrets import REDACTED, without_spans
from memwiki.publish.relink import mend_broken_links, move_pages, unlist
from memwiki.publish.wiki_map import WikiMap
from memwiki.store.workspace import is_page
from memwiki.text.encoding import decode, text_in
from memwiki.text.lines import split_lines
from memwiki.text.prose import counted
from memwiki.wiki import catalog, forgotten
from memwiki.wiki.claims import CITED, MARKER, digest, plain
from memwiki.wiki.names import FOLDERS, LEDGER, MARKS_FILE, TEAM_FILE, stem_of
from memwiki.wiki.page import Page
from memwiki.wiki.passages import Passage, passages_of

_NOT_WORDS = re.compile(rf"{MARKER.pattern}|{CITED}|<!-- *(?:human|memwiki):[\w:]+ *-->")
_OF_THE_FORMAT = (
    *("id", "type", "kind", "status", "authored_by", "created_at", "updated_at", "confidence"),
    *(
        "schema_version",
        "sources",
        "session_ids",
        "memory_session_id",
        "title",
        "slug",
        forgotten.KEY,
    ),
)
_OWN_WORDS = " . ".join(
    [*FOLDERS, *FOLDERS.values(), *_OF_THE_FORMAT, "memwiki", "observation", "claim", "Notes"]
)


class Matching:
    """Fills the changeset of a wiki."""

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
        self._retitled: set[str] = set()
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
        changeset.withdraws, before = True, set(wiki.files)
        for path in sorted(filter(is_page, wiki.outlines)):
            self._thin(path)
        unlist(wiki, deleted := before - wiki.files)
        mend_broken_links(wiki, deleted)
        self._rename()
        for path in (catalog.INDEX, catalog.LOG):
            self._drop_lines(path)
        for path in sorted(wiki.workspace.walk(LEDGER)):
            self._drop_files_from(path)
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
                shown.append(f"{'(by a person) ' * passage.is_human}{passage.wording.text}")
                marks |= self._take(passage)
        self._passages += len(shown)
        headings = [forgotten.heading_words(b) for b in page.blocks if b.kind == "heading"]
        titles = [t for t in dict.fromkeys([page.title, *headings]) if self._says_it(t)]
        shown += (f"(a title) {title}" for title in titles)
        marks |= set(map(forgotten.title_mark, titles))
        page = forgotten.without_forgotten(page, marks)
        if page.type != "session" and self._says_it(page.title):
            forgotten.retitle(page, new_name(page)[1])
            self._retitled.add(path)  # its file name may have only a part of the text
        shown += (f"(a key) {key}" for key in self._drop_values(page))
        if marks and page.head.raw and not page.head.problem:
            page.head = page.head.with_items(forgotten.KEY, sorted(marks))
        text = self._without_the_rest(page)
        if text != original:
            is_emptied = page.head.word("kind") != "repo" and not any(
                b.is_filled for b in page.blocks
            )
            self.preview += [
                f"{path}:{' the whole page' * is_emptied}",
                *(f"  - {s}" for s in shown),
            ]
            self._wiki.put(path, None if is_emptied else page.encoding.encode(text))
            self._marks |= marks | ({forgotten.page_mark(path)} if is_emptied else set())

    def _take(self, passage: Passage) -> set[str]:
        """Gives the marks that keep it out of a merge."""
        block = passage.blocks[0]
        if passage.is_human and (left := _holds_others(passage)):
            block.source = without_spans(block.source, self._banned.spans(block.source))
            block.source = (
                block.source if "|" in left else f"{left}{REDACTED}{passage.page.newline}"
            )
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
                hidden = without_spans(entry, self._banned.spans(entry)).replace(
                    REDACTED, "redacted"
                )
                page.head = page.head.with_entry(key, hidden)
            elif isinstance(value, dict):
                pairs = {k: v for k, v in value.items() if not self.is_in(f"{k} . {v}")}
                page.head = page.head.with_value(key, pairs)
            else:
                page.head = page.head.with_value(key, [i for i in value if not self.is_in(i)])
        return keys

    def _without_the_rest(self, page: Page) -> str:
        """What is no passage, such as a comment, or frontmatter that cannot be read."""
        lines = []
        for line in split_lines(page.render()):
            is_ours = MARKER.search(line) or line.partition(":")[0] in _OF_THE_FORMAT
            is_free = not is_ours or (page.head.problem and line.startswith("title"))
            lines.append(without_spans(line, self._banned.spans(line)) if is_free else line)
        return "".join(lines)

    def _rename(self) -> None:
        wiki, moves, edited = self._wiki, dict[str, str](), dict[str, bytes]()
        for path in sorted(wiki.files - {TEAM_FILE, catalog.INDEX, catalog.LOG}):
            top, _, rest = path.partition("/")
            folder, name = (top, rest) if rest and top in FOLDERS.values() else ("", path)
            if path not in self._retitled and not self.is_in(posixpath.splitext(name)[0]):
                continue
            if is_page(path) and not wiki.outlines[path].read_only:
                page = wiki.page(path)
                new = f"{stem_of(new_name(page)[0])}.md"
                if page.head.text("slug"):
                    page.head = page.head.with_value("slug", stem_of(new))
                edited[path] = page.to_bytes()
            else:
                new = f"file-{digest(path)[:6]}{posixpath.splitext(path)[1]}"
                edited[path] = wiki.read(path) or b""
            moves[path] = posixpath.join(folder, new)
            self.preview.append(f"{path}: becomes {moves[path]}")
        if moves:
            move_pages(wiki, moves, edited)

    def _drop_lines(self, path: str) -> None:
        text, encoding = decode(self._wiki.read(path) or b"")
        lines = split_lines(text)
        if going := [line for line in lines if self._says_it(line) and line[0] != "#"]:
            self.preview += [f"{path}:", *(f"  - {plain(line).lstrip('- ')}" for line in going)]
            self._wiki.put(path, encoding.encode("".join(n for n in lines if n not in going)))

    def _drop_files_from(self, ledger: str) -> None:
        """The one change to a ledger's old lines."""

        def cleared(line: str) -> str:
            with suppress(ValueError, TypeError, KeyError, AttributeError):
                record = json.loads(line)
                if (files := [f for f in record["files"] if not self.is_in(f)]) != record["files"]:
                    text = json.dumps(
                        record | {"files": files}, ensure_ascii=False, separators=(",", ":")
                    )
                    return text + line[len(line.rstrip()) :]
            return line

        text, encoding = decode(self._wiki.changeset.read(ledger) or b"")
        if (new := "".join(map(cleared, split_lines(text)))) != text:
            self.preview.append(f"{ledger}: the names of files")
            self._wiki.changeset.put(ledger, encoding.encode(new))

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


def _holds_others(passage: Passage) -> str:
    """The bar of a table's first row, or the bullet of an item that has others under it."""
    blocks, first = passage.page.blocks, passage.blocks[0].source
    after = "".join(b.source for b in blocks[blocks.index(passage.blocks[-1]) + 1 :][:1])
    if "|" in first and re.fullmatch(r"[\s|:-]*-[\s|:-]*", after) and "|" in after:
        return "|"
    bullet, inner = (
        re.match(r"( *)(?:[-*+]|\d+[.)]) ", line) for line in (first, after.expandtabs())
    )
    return bullet[0] if bullet and inner and len(inner[1]) > len(bullet[1]) else ""
