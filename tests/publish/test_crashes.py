"""A kill, a full disk or a read-only folder at every step; benchmarks/ adds random kills."""

import errno
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading

import pytest

from memwiki.git.wiki_repository import WikiRepository
from memwiki.index import lookup
from memwiki.ingest.note import remember
from memwiki.store import journal
from memwiki.store.workspace import find_workspace
from tests.live.servers import wait_until
from tests.project import observation
from tests.scripted import first_facts

ROWS = [observation(1), observation(2), observation(3, type="decision")]
BILLING = "wiki/entities/billing.md"

# Dies just before its Nth step that changes anything: a rename, a delete, or git's add or commit.
DYING = """
import os, signal, sys
from memwiki.cli import main
left = int(sys.argv.pop(1))
def step(event, arguments):
    global left
    is_git = event == "subprocess.Popen" and {"add", "commit", "--short"} & set(arguments[1])
    if event == "os.rename" or is_git or (event == "os.remove" and os.path.exists(arguments[0])):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(step)
main()
"""


@pytest.fixture
def expected(project, tmp_path):
    project.offline(ROWS[0])
    undisturbed = project.copy(tmp_path / "undisturbed")
    undisturbed.offline(*ROWS)
    return undisturbed.files()


def killed_at(step, project):
    command = ["ingest", "--provider", "offline", "--from", project.dump(*ROWS)]
    done = subprocess.run([sys.executable, "-c", DYING, str(step), *command], cwd=project.root)
    return done.returncode == -signal.SIGKILL


def killed_after_the_first_pages(project):
    assert killed_at(9, project)
    assert "rule 2" in project.read(BILLING)
    assert (project.root / ".memwiki/journal.json").exists()


def test_a_kill_at_any_step_ends_in_the_same_wiki(project, expected, tmp_path):
    step = 0
    while killed_at(step, victim := project.copy(tmp_path / str(step))):
        victim.offline(*ROWS)
        assert (victim.files(), victim.status()) == (expected, []), f"step {step}"
        step += 1
    assert step > 15


def test_a_claim_deleted_after_a_kill_stays_deleted(project, expected):
    killed_after_the_first_pages(project)
    project.write(BILLING, re.sub(r".*applies rule 2.*\n", "", project.read(BILLING)))
    project.offline(*ROWS)
    assert "applies rule 2" not in project.read(BILLING) and len(project.ledger()) == 3


def test_half_a_write_that_a_person_committed_is_not_undone_on_a_later_branch(project, expected):
    killed_after_the_first_pages(project)
    project.commit()
    project.git("switch", "-c", "later")
    project.run("remember", "Billing is slow")
    assert "applies rule 2" in project.read(BILLING)


def test_a_kill_and_then_a_reset_lose_no_observation(project, expected):
    killed_after_the_first_pages(project)
    project.git("reset", "--hard", "HEAD~")
    project.offline(*ROWS)
    assert len(project.claims("entities/billing.md")) == 2 and len(project.ledger()) == 3


def test_git_add_takes_no_temporary_file_of_a_killed_run(project, expected):
    assert killed_at(8, project)
    assert [path for path in project.files() if path.endswith("-tmp")]
    project.commit()
    assert "-tmp" not in project.git("ls-files")


def test_an_agents_note_is_kept_while_an_ingest_waits_for_its_model(project, model):
    def reply(prompt):
        remember(find_workspace(project.root), "Billing rounds half up", [], "", print)
        return first_facts(prompt)

    model.reply = reply
    project.ingest(*ROWS[:2])
    assert len(project.claims("entities/billing.md")) == 3
    assert project.findings() == project.status() == []


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_fails_from_any_step_on_ends_in_the_same_wiki(
    project, expected, tmp_path, code
):
    for step in range(100):
        victim, writes = project.copy(tmp_path / str(step)), iter(range(step))

        def fsync(_, writes=writes):
            if next(writes, None) is None:
                raise OSError(code, os.strerror(code))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            result = victim.offline(*ROWS, code=None)
        if not result.code:
            break
        assert os.strerror(code) in result.err
        victim.offline(*ROWS)
        assert (victim.files(), victim.status()) == (expected, []), f"step {step}"
    assert 8 < step < 99


def test_local_files_deleted_after_a_kill_lose_and_double_nothing(project, expected):
    killed_after_the_first_pages(project)
    shutil.rmtree(project.root / ".memwiki")
    project.offline(*ROWS)
    assert project.read(BILLING).encode() == expected["entities/billing.md"]
    assert len(project.ledger()) == 3


@pytest.mark.parametrize("step", [4, 8])
def test_an_edit_between_a_kill_and_the_next_run_survives(project, expected, step):
    assert killed_at(step, project)
    project.edit(BILLING, "# billing\n", "# billing\n\nWritten after the crash.\n")
    project.offline(*ROWS)
    assert "Written after the crash." in project.read(BILLING)
    assert project.read(BILLING).count("applies rule 2") == 1


def test_a_write_cut_short_on_another_branch_is_undone(project, expected):
    killed_after_the_first_pages(project)
    project.git("switch", "-c", "other")
    assert "Undoing" in project.offline(ROWS[0]).err
    assert project.status() == []


def test_an_edit_saved_just_before_the_rename_survives(project, monkeypatch):
    project.offline(ROWS[0])
    real = journal.replace_file

    def save_first(path, *arguments, **options):
        if path.name == "billing.md" and "Just in time" not in path.read_text():
            project.write(BILLING, project.read(BILLING) + "\nJust in time.\n")
        return real(path, *arguments, **options)

    monkeypatch.setattr(journal, "replace_file", save_first)
    project.offline(*ROWS)
    assert all(part in project.read(BILLING) for part in ("Just in time.", "rule 2", "mixed"))
    assert project.status() == [f" M {BILLING}"]


def test_a_second_writer_waits_and_then_has_nothing_to_do(project, model):
    go = threading.Event()
    model.reply = lambda prompt: go.wait(30) and first_facts(prompt)
    first = project.start("ingest", "--from", source := project.dump(*ROWS))
    wait_until(lambda: model.requests, "the first writer")
    second = project.start("ingest", "--from", source)
    assert f"process {first.pid}" in second.stderr.readline()
    assert "no pages yet" in project.run("context").err  # a read does not wait
    go.set()
    assert "Ingested 3" in first.communicate()[0]
    assert "Nothing new" in second.communicate()[0]


def test_a_writer_that_waits_too_long_says_who_holds_the_lock(project, monkeypatch):
    monkeypatch.setattr(journal, "WAIT_SECONDS", 0.1)
    holder = "from pathlib import Path\nfrom memwiki.store import journal, workspace as w\n"
    holder += "with journal.writer_lock(w.find_workspace(Path()), 'mv', print): "
    holder += "print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], cwd=project.root, **pipes) as process:
        process.stdout.readline()
        assert f"`memwiki mv` (process {process.pid}) holds" in project.offline(*ROWS, code=1).err
        process.communicate(b"\n")


@pytest.mark.parametrize("damage", [b"\0\1 not this", b"[1, 2]", b'{"half": '])
@pytest.mark.parametrize(
    "name", ["state.json", "index-*.sqlite", "uncommitted.json", "journal.json"]
)
def test_a_damaged_local_file_is_rebuilt_with_a_notice(project, expected, name, damage):
    local = project.root / ".memwiki"
    next(local.glob(name), local / name).write_bytes(damage * 50)
    assert "damaged" in project.offline(*ROWS).err
    assert project.files() == expected
    assert not project.offline(*ROWS).err


def test_an_index_damaged_in_the_middle_is_rebuilt(project, expected):
    (index,) = (project.root / ".memwiki").glob("index-*.sqlite")
    data = index.read_bytes()
    index.write_bytes(data[:8192] + b"\xaa" * (len(data) - 8192))
    result = project.run("context")
    assert "damaged" in result.err
    assert "Billing rule 1" in result.out


def test_ctrl_c_during_the_commit_leaves_the_users_index_clean(project, monkeypatch):
    real = WikiRepository.write

    def interrupted(self, *arguments, **options):
        if "commit" in arguments:
            raise KeyboardInterrupt
        return real(self, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(WikiRepository, "write", interrupted)
        project.offline(*ROWS, code=130)
    assert project.status() == ["?? wiki/"]
    assert "Committed" in project.offline(*ROWS).out


@pytest.mark.parametrize("query", ["page_named", "for_the_index_page", "content_hashes"])
def test_an_index_that_fails_in_mid_ingest_repeats_no_call_and_no_write(
    project, model, monkeypatch, query
):
    real, faults = getattr(lookup, query), [sqlite3.DatabaseError("it is malformed")]

    def failing_once(*arguments):
        if model.prompts and faults:
            raise faults.pop()
        return real(*arguments)

    monkeypatch.setattr(lookup, query, failing_once)
    assert "damaged" in project.ingest(*ROWS).err
    assert (len(model.prompts), len(project.ledger()), project.status()) == (1, len(ROWS), [])


@pytest.mark.parametrize("command", [["undo"], ["forget", "Billing applies rule 1", "--yes"]])
def test_the_ledger_is_written_last_when_claims_come_and_first_when_they_go(
    project, monkeypatch, command
):
    real, is_ledger = journal.write_change, []

    def noting(workspace, change):
        is_ledger.append(change.is_ledger)
        real(workspace, change)

    monkeypatch.setattr(journal, "write_change", noting)
    project.offline(*ROWS[:2])
    assert is_ledger == sorted(is_ledger) and set(is_ledger) == {False, True}
    is_ledger.clear()
    project.run(*command)
    assert is_ledger == sorted(is_ledger, reverse=True) and set(is_ledger) == {False, True}
