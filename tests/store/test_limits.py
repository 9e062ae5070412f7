"""Past a limit: a refusal that names the file, under a memory cap, with the rest still done."""

import json
import resource
import subprocess
import sys

import pytest

from memwiki import limits
from tests.conversations import claude_lines, said
from tests.project import MEMWIKI, observation, page_text
from tests.scripted import claim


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


def test_a_huge_line_of_a_transcript_is_left_out_by_name(project):
    steps = [("user", "Look at billing"), ("assistant", "long " * limits.MIB)]
    steps += [("user", "Now mend the refunds"), ("assistant", "They are mended.")]
    file = project.write("../transcript.jsonl", "".join(claude_lines(project.root, steps)))
    done = capped(project, "ingest", "--provider", "offline", "--from", file)
    assert "transcript.jsonl, from line 3 on, with over 4 MiB" in done.stdout + done.stderr
    assert "They are mended." in said(project) and "long long" not in said(project)


@pytest.mark.parametrize("route", ["server", "command", "file"])
def test_a_huge_reply_is_refused(project, model, route):
    reply = json.dumps({"claims": [claim("Billing applies rule 1")]}) + " " * 4 * limits.MIB
    file, flags = project.write("../reply.json", reply), []
    model.reply = lambda _: reply
    if route == "command":
        project.configure(provider="command", model=f"cat {file}")
    elif route == "file":
        project.ingest(observation(1), flags=["--prompt"])
        flags = ["--reply", file]
    done = capped(project, "ingest", "--from", project.dump(observation(1)), *flags)
    assert "over the limit of 4 MiB" in done.stdout + done.stderr
    assert project.ledger() == []


def test_a_huge_reply_is_refused_from_a_pipe(project):
    project.ingest(observation(1), flags=["--prompt"])
    reply = json.dumps({"claims": [claim("Billing applies rule 1")]}) + " " * 4 * limits.MIB
    command = [*MEMWIKI, "ingest", "--reply", "-"]
    done = subprocess.run(command, input=reply, text=True, capture_output=True, cwd=project.root)
    assert "over the limit of 4 MiB" in done.stderr
    assert project.ledger() == []


def test_operations_past_the_limit_are_refused(project, model):
    model.replies({"claims": [claim("Billing applies rule 1")] * 300 + [claim("Billing applies")]})
    assert "past the limit of 300" in project.ingest(observation(1)).out
    assert project.claims("entities/billing.md") == ["Billing applies rule 1"]


def test_a_huge_settings_file_is_refused(project):
    project.write("wiki/memwiki.json", "{}" + " " * limits.MIB)
    assert "memwiki.json is over the limit of 1 MiB" in project.offline(observation(1), code=1).err


def test_a_huge_json_document_is_refused_unread(project):
    file = project.write("../rows.json", json.dumps([observation(1)], indent=2))
    with file.open("ab") as opened:
        opened.truncate(513 * limits.MIB)
    done = capped(project, "ingest", "--provider", "offline", "--from", file)
    assert "rows.json is over the limit of 512 MiB" in done.stderr
