import re
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from memwiki.cli.app import COMMANDS, build_app
from memwiki.config import PRESETS
from memwiki.lint.findings import ERRORS, WARNINGS
from memwiki.wiki.names import slugify
from tests.reference import DOCS, regenerated

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
EACH = pytest.mark.parametrize(
    "page", [*PAGES, DOCS.parent / "CHANGELOG.md"], ids=lambda page: page.name
)


@EACH
def test_generated_parts_match_the_code(page):
    assert page.read_text("utf-8") == regenerated(page), "run `make docs`"


@EACH
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text("utf-8")
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", text)
    for path, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if heading else [""]
        assert not heading or heading in map(slugify, headings), f"{path}#{heading}"
    commands = get_command(build_app()).commands
    for line in re.findall(r"(?m)(?:^|`)memwiki ([a-z][^`#\n]*)", "\n".join(_code_in(text))):
        name, *words = shlex.split(line)
        known = {flag for option in commands[name].params for flag in option.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


def _code_in(text):
    return re.findall(r"(?s)(?<=```sh\n).*?(?=```)|`memwiki [^`\n]*`", text)


def test_every_lint_rule_and_page_of_the_manual_is_listed():
    rules = (DOCS / "lint.md").read_text("utf-8")
    assert not [rule for rule in ERRORS + WARNINGS if f"`{rule}`" not in rules]
    assert not [
        page for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_no_python_types(command):
    shown = CliRunner().invoke(build_app(command), [command, "--help"])
    assert shown.exit_code == 0 and "Options:" in shown.output
    assert not re.findall(r"[<>{}]", shown.output)


def test_help_names_every_provider():
    shown = CliRunner().invoke(build_app("ingest"), ["ingest", "--help"]).output
    described = shown.partition("--provider")[2].partition("--model")[0]
    assert set(PRESETS) <= set(re.findall(r"\w+", described))
