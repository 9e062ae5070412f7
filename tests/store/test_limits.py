"""Past a limit: a refusal that names the file, under a memory cap, with the rest still done."""

import resource
import subprocess
import sys

import pytest

from memwiki import limits
from tests.project import MEMWIKI, observation, page_text


def capped(project, *arguments):
    def cap():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (300 * limits.MIB,) * 2)

    command = [*MEMWIKI, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=project.root, capture_output=True, text=True, preexec_fn=cap, timeout=120
    )
    assert "Traceback" not in done.stderr
    return done


def test_a_huge_page_is_refused_unread(project):
    with project.write("wiki/entities/huge.md", "").open("wb") as file:
        file.truncate(2000 * limits.MIB)
    assert "huge.md is over the limit" in capped(project, "lint").stdout
    done = capped(
        project, "ingest", "--provider", "offline", "--from", project.dump(observation(1))
    )
    assert "huge.md is over the limit" in done.stderr
    assert len(project.ledger()) == 1


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("[" * 100_000, " nest"),
        ("\n" + "- " * 50_000, "nested over 32"),
        ("x" * 300_000, "is over"),
    ],
    ids=["flow", "block", "long"],
)
def test_endless_frontmatter_is_refused(project, value, cause):
    project.write("wiki/entities/deep.md", page_text("Deep", deep=value))
    assert cause in capped(project, "lint").stdout
    assert "Deep" in capped(project, "context").stdout


def test_yaml_aliases_are_never_expanded(project):
    keys = {f"a{n}": f"&a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]" for n in range(12)}
    project.write(
        "wiki/entities/billing.md", page_text("Billing", **keys, aliases="*a11", sources="*a11")
    )
    capped(project, "ingest", "--provider", "offline", "--from", project.dump(observation(1)))
    assert capped(project, "lint").returncode == 0
    assert project.claims("entities/billing.md")


def test_a_huge_observation_is_skipped_by_name(project):
    rows = observation(1, narrative="x" * 300_000), observation(2)
    assert "observation 1 has 300," in project.offline(*rows, code=1).err
    assert len(project.ledger()) == 1


def test_an_endless_line_in_a_dump_is_refused(project):
    with (path := project.dump(observation(1))).open("ab") as file:
        file.truncate(2000 * limits.MIB)
    done = capped(project, "ingest", "--provider", "offline", "--from", path)
    assert f"{path}:2: the line is over the limit" in done.stderr


@pytest.mark.parametrize(
    "unit", ["[[", "`a ", "<!--", "password=", "[a](", "sk-", "/home/a", "a", "%% $$ "]
)
def test_repeated_openers_within_the_limits_are_taken(project, unit):
    text = unit * (200_000 // len(unit))
    project.write("wiki/topics/odd.md", page_text("Odd", text, type="topic"))
    capped(project, "ingest", "--provider", "offline", "--from", project.dump(observation(1, text)))
    assert len(project.ledger()) == 1
    assert "pages" in capped(project, "lint").stdout
