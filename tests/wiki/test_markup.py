"""The line scanner against markdown-it-py, and frontmatter edits against the bytes around them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from memwiki.wiki.frontmatter import split_head
from memwiki.wiki.links import find_links
from memwiki.wiki.names import is_slug, slugify
from tests.project import shared

BLOCKS = [
    "Text [[N]].", "- item [[N]]\n  - inner [[N]]\n    more [[N]]", "1. one\n\n   para [[N]]",
    "```\n[[N]]\n```", "````md\n```\n[[N]]\n```\n[[N]]\n````", "~~~\n```\n[[N]]\n~~~",
    "Prose\n\n    code [[N]]", "Prose\n    lazy [[N]]", "- a\n\n      code [[N]]",
    "- a\n  ```\n  [[N]]\n  ```\n- b [[N]]", "- ```\n  [[N]]\n- after [[N]]",
    "> quote [[N]]\n> ```\n> [[N]]\n\nout [[N]]", "`[[N]]` and [[N]] and ``a`[[N]]``",
    "span `over\nlines [[N]]` [[N]]", "- tick ` [[N]]\n- tock ` [[N]]", "``` not `a` fence [[N]]",
    "<!-- [[N]]\n\n[[N]] -->", "in <!-- [[N]] --> line [[N]]", "## Heading [[N]]", "\\`[[N]]\\`",
]  # fmt: skip


def by_markdown_it(text):
    inline = [token.children for token in MarkdownIt().parse(text) if token.type == "inline"]
    prose = "".join(
        child.content for children in inline for child in children if child.type == "text"
    )
    return re.findall(r"\[\[([^\[\]|#]+)[^\[\]]*\]\]", prose)


def by_scanner(text):
    return [link.target for link in find_links("", text) if link.is_wikilink and link.target]


@given(st.lists(st.sampled_from(BLOCKS), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_the_scanner_finds_the_links_that_a_parser_finds(blocks, newline):
    numbers = iter(range(999))
    text = re.sub("N", lambda _: f"p{next(numbers)}", "\n\n".join(blocks)).replace("\n", newline)
    assert by_scanner(text) == by_markdown_it(text)


def test_they_agree_on_real_wikis():
    for path in shared("wikis").rglob("*.md"):
        body = split_head(path.read_text("utf-8"))[1]
        assert len(by_scanner(body)) == len(by_markdown_it(body)), path


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("aliases: [a, 'b']  # mine", "aliases: [a, 'b', \"new\"]  # mine"),
        (
            "Aliases:\n  - a  # first\n  - b\n# next\nv: 1.10",
            'Aliases:\n  - a  # first\n  - b\n  - "new"\n# next\nv: 1.10',
        ),
        ("aliases:\n- é\nc: NO", 'aliases:\n- é\n- "new"\nc: NO'),
        ("aliases: one", 'aliases: ["one", "new"]'),
        ("aliases:\nt: 12:30", 'aliases: ["new"]\nt: 12:30'),
        ("aliases: [\n  🎉,\n]", 'aliases: [\n  🎉, "new",\n]'),
        ("content: |\n  text\n", 'content: |\n  text\n\naliases: ["new"]'),
        ("aliases: [new]", "aliases: [new]"),
    ],
)
def test_a_list_grows_in_its_own_style_and_nothing_else_moves(before, after):
    head = split_head(f"---\n{before}\n---\n")[0]
    assert head.with_items("aliases", ["new"]).raw == f"---\n{after}\n---\n"


def test_changing_one_key_is_a_one_line_diff():
    text = "---\r\nd: 2026-03-16\r\nconfidence: 0.5 # low\r\nv: 1.10\r\n---\r\n"
    assert split_head(text)[0].with_value("confidence", 0.8).raw == text.replace("0.5", "0.8")


@given(st.text())
def test_any_title_gives_a_legal_slug(title):
    slug = slugify(title)
    assert is_slug(slug)
    assert len(slug.encode()) < 100
    assert not set(slug) & set('<>:"/\\|?*. ')


VALUES = [
    '"a b"',
    '""',
    '" é: #x "',
    "0.8",
    "a-b",
    "a:b",
    "12:30",
    "[]",
    "{}",
    '[1, "x, y", ""]',
    "a: b",
    '"\\n"',
]
LINES = st.tuples(
    st.sampled_from("abc"), st.sampled_from(VALUES) | st.text('a1:.-"[], ', max_size=6)
)


@given(st.lists(LINES, max_size=3), st.sampled_from(["\n", "\r\n"]))
def test_the_shortcut_for_plain_frontmatter_reads_what_yaml_reads(lines, newline):
    source = "".join(f"{key}: {value}{newline}" for key, value in lines)
    # A comment rules the shortcut out.
    quick, full = (split_head(f"---\n{source}{end}---\n")[0] for end in ("", "#\n"))
    assert (quick.values, bool(quick.problem)) == (full.values, bool(full.problem))
