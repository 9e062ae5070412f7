"""The marked block that `export --rules` keeps in a file such as AGENTS.md."""

import re

from memwiki.text.likeness import as_told
from memwiki.wiki.claims import digest

START = "<!-- memwiki:rules "
END = "<!-- /memwiki:rules -->"
BLOCK = re.compile(rf"(?ms)^{START}(?P<seal>\w{{8}}) -->(?P<body>.*?)^{END}")
RULES_HEADING, PAGES_HEADING = "## Rules from the project's wiki", "## Pages of the wiki"


def seal_of(body: str) -> str:
    """Less what a formatter may change: white space, bullets, escapes and marks of emphasis."""
    return digest(re.sub(r"(?m)^[-+] |[\s\\*_]", "", body))[:8]


def block_of(body: str) -> str:
    return f"{START}{seal_of(body)} -->\n\n{body}\n\n{END}"


def without_block(text: str) -> str:
    """The lines after it keep their numbers."""
    return BLOCK.sub(lambda found: "\n" * found[0].count("\n"), text) if START in text else text


def items_in(text: str) -> list[str]:
    """Each on one line, however a formatter has wrapped it."""
    items = re.findall(r"(?m)^[-*+] +(.+(?:\n +\S.*)*)", text)
    return [" ".join(item.split()) for item in items]


def rules_told_by(text: str) -> frozenset[str]:
    """As `as_told` gives them, with and without the page's title that may open one."""
    bodies = (found["body"].partition(PAGES_HEADING)[0] for found in BLOCK.finditer(text))
    rules = [re.sub(r"\\(?=\W)", "", item) for body in bodies for item in items_in(body)]
    forms = (form for rule in rules for form in (rule, rule.partition(": ")[2]) if form)
    return frozenset(as_told(form.replace("&lt;", "<")) for form in forms)
