import subprocess

import pytest

from tests.live.servers import cached, find_program, run_installer
from tests.wiki.test_human_edits import assert_seals_survive

pytestmark = pytest.mark.live


@pytest.mark.parametrize("wrap", ["preserve", "always"])
def test_seals_survive_prettier(project, wrap):
    def install(target):
        run_installer(
            [find_program("npm"), "install", "--prefix", target, "--ignore-scripts", "prettier@3"]
        )

    prettier = cached("prettier-3", install) / "node_modules/.bin/prettier"
    command = [prettier, "--write", "--prose-wrap", wrap]
    assert_seals_survive(project, lambda path: subprocess.run([*command, path], check=True))
