"""The linters that projects run on everything in their repository."""

import json
import subprocess

import pytest

from tests.live.servers import cached, find_program, run_installer
from tests.project import observation
from tests.wiki.test_human_edits import AWKWARD, assert_seals_survive

pytestmark = pytest.mark.live
PACKAGES = (
    "prettier@3",
    "markdownlint-cli2@0.18",
    "@commitlint/cli@19",
    "@commitlint/config-conventional@19",
)


@pytest.fixture
def tools():
    def install(target):
        run_installer(
            [find_program("npm"), "install", "--prefix", target, "--ignore-scripts", *PACKAGES]
        )

    return cached("linters", install) / "node_modules/.bin"


@pytest.mark.parametrize("wrap", ["preserve", "always"])
def test_seals_survive_prettier(project, tools, wrap):
    command = [tools / "prettier", "--no-config", "--write", "--prose-wrap", wrap]
    assert_seals_survive(project, lambda path: subprocess.run([*command, path], check=True))


@pytest.mark.parametrize("has_settings", [False, True])
def test_a_wiki_passes_prettier_and_markdownlint(project, tools, has_settings):
    if has_settings:
        project.write(".prettierrc", '{"proseWrap": "always", "useTabs": true}')
        project.write(".markdownlint-cli2.yaml", "config:\n  default: true\n")
    project.offline(observation(1, "See https://example.com/a_b for the rates", *AWKWARD))
    for tool, *arguments in (
        ("prettier", "--check", "wiki"),
        ("markdownlint-cli2", "wiki/**/*.md"),
    ):
        subprocess.run([tools / tool, *arguments], cwd=project.root, check=True)


def test_commitlint_takes_the_commits_once_the_prefix_is_set(project, tools, tmp_path):
    rules = tmp_path / "commitlint.json"
    rules.write_text(
        json.dumps(
            {"extends": [str(tools.parent / "@commitlint/config-conventional/lib/index.js")]}
        )
    )
    project.hook("commit-msg", f'exec {tools}/commitlint --config {rules} --edit "$1"')
    said = project.offline(observation(1)).err
    assert "type must be one of" in said and "`commitPrefix`" in said
    project.configure("wiki/memwiki.json", commitPrefix="docs(wiki):")
    project.offline(*map(observation, range(1, 30)))
    project.run("mv", "billing", "Invoices " * 9)
    project.run("undo")
    assert project.status() == []
