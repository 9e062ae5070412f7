"""Properties that hold for any page, any edits by a person and any machine changes."""

import mdformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memwiki.text.lines import split_lines
from memwiki.wiki.claims import Citation, Claim, claim_id, plain
from memwiki.wiki.frontmatter import split_head
from memwiki.wiki.inert import inert
from memwiki.wiki.links import find_links
from memwiki.wiki.merge.three_way import merge_page
from memwiki.wiki.page import Page
from tests.project import observation

PATH = "entities/queue.md"
HEAD = '---\nid: "01"\nauthored_by: memwiki\nupdated_at: "2026-01-01"\n---\n\n# Queue\n'
CITED = (Citation("2026-01-01", "../sessions/a.md"),)
SHAPES = [
    "{}", "- {}", "  - {}", "1. {}", "> {}", "## {}", "### {}", "    {}", "{}  ",
    "| {} |", "\t{}", "", "```", "~~~", "---", "<!-- human:start -->", "<!-- human:end -->",
    "<!-- {}", "{} -->", "## Open", "## Superseded", "{} <!--mw:000000000000:000000-->",
]  # fmt: skip
SECTIONS = st.sampled_from([("How it works",), ("Open",), ("Steps",), ("Gotchas", "Locks"), ()])
NUMBERS = st.integers(0, 60)
machine_edits = st.lists(
    st.tuples(st.sampled_from(["add", "add", "strike"]), SECTIONS, NUMBERS), max_size=5
)
human_edits = st.lists(
    st.tuples(
        st.sampled_from(["insert", "insert", "reword", "delete"]), st.sampled_from(SHAPES), NUMBERS
    ),
    max_size=6,
)
newlines = st.sampled_from(["\n", "\r\n"])


def by_machine(text, edits, name):
    page = Page(PATH, text)
    for count, (action, section, number) in enumerate(edits):
        owned = [b for b in page.blocks if b.machine_claim and not b.claim.struck]
        if action == "add":
            words = f"Machine {name} fact {count}"
            page.add(Claim(claim_id(name, words), words, CITED, "- " if section else ""), section)
        elif owned:
            page.remove(block := owned[number % len(owned)])
            page.add(block.claim.struck_through(), ("Superseded",))
    if edits:
        page.head = page.head.with_value("updated_at", f"2026-02-{len(name) + 10}")
    return page.render()


def by_hand(text, edits, name):
    head, body = split_head(text)
    lines, newline = split_lines(body), Page(PATH, text).newline
    for count, (action, shape, number) in enumerate(edits):
        position, words = 2 + number % (len(lines) - 1), f"{name}-{count}"
        if action == "insert" or position == len(lines):
            lines.insert(position, shape.format(words) + newline)
        elif action == "delete":
            del lines[position]
        else:
            line = lines[position]
            lines[position] = (
                line.replace("fact", f"{words} fact") if "fact" in line else f"{words} {line}"
            )
    return head.raw + "".join(lines)


@st.composite
def pages(draw):
    text = by_machine(HEAD.replace("\n", draw(newlines)), draw(machine_edits), "a")
    return by_machine(by_hand(text, draw(human_edits), "old"), draw(machine_edits), "bb")


def human_lines(text):
    blocks = Page(PATH, text).blocks
    mine = [b for b in blocks if b.is_human or (b.kind == "heading" and "-" in b.source)]
    return [line for block in mine for line in split_lines(block.source) if line.strip()]


def assert_in_order(lines, text):
    rest = iter(split_lines(text))
    assert all(line in rest for line in lines), text


def merged(base, ours, theirs, **options):
    result = merge_page(PATH, base.encode(), ours.encode(), theirs.encode(), **options)
    return result.data.decode(), result.conflicted


@given(st.one_of(st.binary(), st.text().map(lambda t: t.encode("utf-16")), pages().map(str.encode)))
def test_read_then_write_changes_nothing(data):
    assert Page.from_bytes(PATH, data).to_bytes() == data


@given(pages(), machine_edits)
def test_machine_edits_keep_every_human_byte_and_stay_the_machines(text, edits):
    after = by_machine(text, edits, "ccc")
    assert_in_order(human_lines(text), after)
    assert all(b.machine_claim for b, c in Page(PATH, after).claims() if "ccc" in c.text), after


@given(pages(), human_edits, machine_edits)
def test_an_edit_saved_during_an_ingest_survives_and_merging_twice_equals_once(
    base, edits, changes
):
    ours, theirs = by_hand(base, edits, "new"), by_machine(base, changes, "ccc")
    once, conflicted = merged(base, ours, theirs, prefer_ours=True)
    assert not conflicted
    assert_in_order(human_lines(ours), once)
    assert once.count("Machine ccc") == theirs.count("Machine ccc")
    assert merged(base, once, theirs, prefer_ours=True)[0] == once


@given(pages(), machine_edits, machine_edits)
def test_two_ingests_merge_alike_either_way_with_each_claim_once(base, first, second):
    ours, theirs = by_machine(base, first, "ccc"), by_machine(base, second, "dddd")
    result, conflicted = merged(base, ours, theirs)
    assert not conflicted
    assert result == merged(base, theirs, ours)[0]
    assert_in_order(human_lines(base), result)
    for text in (ours, theirs):
        for _, claim in Page(PATH, text).claims():
            assert result.count(claim.id) == text.count(claim.id)
            assert not claim.struck or claim.text in result


@given(pages(), human_edits, human_edits, machine_edits)
def test_what_two_people_wrote_is_all_there_after_a_merge(base, first, second, changes):
    ours = by_machine(by_hand(base, first, "one"), changes, "ccc")
    theirs = by_hand(base, second, "two")
    result, conflicted = merged(base, ours, theirs)
    for name, text in (("one-", ours), ("two-", theirs)):
        assert all(line in result for line in split_lines(text) if name in line), result
    assert conflicted or result == merged(base, theirs, ours)[0]


HOSTILE = st.lists(
    st.sampled_from([
        *"`*_[]()<>!#-+|~\\&@%=:. \n", "``", "```", "<!--", "-->", "<!-- human:start -->", "[[",
        "]]", "](", "---", "1.", "word", "a_b", "__init__.py", "<script>", "@docs/a.md", "&lt;",
        "**", "<!--mw:0123456789ab:abcdef-->",
    ]),
    max_size=12,
).map("".join)  # fmt: skip


@given(HOSTILE, st.booleans(), st.sampled_from(["- ", ""]))
def test_source_text_never_becomes_structure(text, code_spans, bullet):
    line = inert(f"{text} end", code_spans=code_spans)
    source = Claim("c" * 12, line, CITED, bullet).render() + "\n"
    page = Page(PATH, HEAD + "\n" + source)
    assert [(c.id, bool(b.machine_claim)) for b, c in page.claims()] == [("c" * 12, True)]
    assert (page.is_closed, source.count("<!--")) == (True, 1)
    assert [link.target for link in find_links("", source)] == ["../sessions/a.md"]
    tokens = MarkdownIt().parse(source)
    assert {t.tag for t in tokens} == {"p", ""} | ({"ul", "li"} if bullet else set())
    inline = [child.type for token in tokens for child in token.children or []]
    assert (inline.count("html_inline"), inline.count("link_open"), inline.count("image")) == (
        1,
        1,
        0,
    )


def test_ordinary_text_reads_as_it_was_written():
    text = r"Use List<int> & a[0], C:\dir\ or 2 * 3 < 7 in [[ -f x ]]"
    assert plain(inert(text)) == text


def test_an_address_does_not_become_a_link():
    line = inert("See (https://a.example/b_c?d=1), or ann@a.example/bob@b.example.")
    assert line == "See (`https://a.example/b_c?d=1`), or `ann@a.example/bob@b.example`."


AWKWARD = [
    "It reads __init__.py and **/rules/*.yaml, then `a | b`",
    "It keeps _private, snake_case and 2 * 3 apart, as List<int> & [x] do",
    "1. Billing starts with a number and goes on for long enough that a formatter wraps the line",
]


def assert_seals_survive(project, reformat):
    project.offline(observation(1, *AWKWARD))
    for path in project.files():
        if "/" in path and path.endswith(".md"):
            before = [claim.id for _, claim in project.page(path).claims()]
            reformat(project.wiki / path)
            assert [c.id for b, c in project.page(path).claims() if b.machine_claim] == before, path
    project.offline(observation(2))
    assert "authored_by: memwiki" in project.read("wiki/entities/billing.md")
    assert len(project.claims("entities/billing.md")) == 4


@pytest.mark.parametrize("wrap", ["keep", 60])
def test_seals_survive_mdformat(project, wrap):
    assert_seals_survive(
        project, lambda p: mdformat.file(p, options={"wrap": wrap}, extensions={"frontmatter"})
    )


@pytest.mark.parametrize("word", ["@docs/a.md", "@~/.netrc", "@../a.md", "(@docs/a.md)", "@a`b"])
def test_source_text_never_becomes_an_import(word):
    (paragraph,) = (t for t in MarkdownIt().parse(inert(f"See {word} now")) if t.children)
    in_code = sum(c.content.count("@") for c in paragraph.children if c.type == "code_inline")
    assert paragraph.content.count("@") == in_code
    assert word in "".join(child.content for child in paragraph.children)
