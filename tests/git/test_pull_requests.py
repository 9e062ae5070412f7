"""A wiki among the code, merged as a forge merges it: with no driver and no `union`."""

import pytest

from tests.project import observation

LISTS = ("wiki/index.md", "wiki/log.md", "wiki/entities/shop.md")


def about(number, folder):
    fact = f"The {folder} keeps {number} shards"
    return observation(number, fact, title=folder, files_modified=f'["src/{folder}/a.py"]')


@pytest.fixture
def merged(project):
    """Two pull requests, each with a new page, are on main."""
    project.offline(observation(1))
    lists = list(map(project.read, LISTS))
    for number, folder in ((2, "search"), (3, "cart")):
        project.git("switch", "-c", folder, "main")
        project.offline(about(number, folder))
        project.run("remember", f"Ask before you change the {folder}", "--page", folder)
        assert list(map(project.read, LISTS)) == lists and project.findings() == []
    project.git("switch", "main")
    project.write(".git/info/attributes", "* merge=text\n")
    for folder in ("search", "cart"):
        project.git("merge", "--squash", folder)
        project.git("commit", "-m", f"The {folder}")
    assert project.errors() == []
    return project


@pytest.mark.parametrize("write", ["ingest", "remember", "lint"])
def test_the_lists_catch_up_on_the_default_branch(merged, write):
    if write == "ingest":
        merged.offline(observation(4))
    else:
        merged.run(
            *{"remember": ["remember", "Billing rounds up"], "lint": ["lint", "--fix"]}[write]
        )
    index, log, home = map(merged.read, LISTS)
    for folder in ("search", "cart"):
        assert index.count(f"(entities/{folder}.md)") == home.count(f"[[entities/{folder}|") == 1
    assert log.count("(sessions/") == index.count("(sessions/") == 3 + (write == "ingest")
    assert merged.findings() == []
    before = merged.files()
    merged.run("lint", "--fix")
    assert merged.files() == before


def test_lint_fix_in_a_pull_request_leaves_the_lists(merged):
    merged.git("switch", "-c", "another")
    merged.run("lint", "--fix")
    assert merged.status() == []


@pytest.mark.parametrize("by", ["lint", "ingest"])
def test_a_title_that_a_branch_forgot_leaves_the_log_that_main_wrote_meanwhile(merged, by):
    merged.git("branch", "forgetting")
    merged.offline(observation(4))
    merged.git("switch", "forgetting")
    merged.run("forget", "The cart keeps 3 shards", "--yes")
    merged.git("switch", "main")
    merged.git("merge", "-X", "ours", "forgetting")
    assert "[cart](sessions/" in merged.read("wiki/log.md")
    merged.run("lint", "--fix") if by == "lint" else merged.offline(observation(4))
    assert "[cart](sessions/" not in merged.read("wiki/log.md")
