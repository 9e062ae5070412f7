"""What was forgotten, secrets, and what earlier releases copied: none is in a pushed commit."""

import io
import shutil

import pytest

from tests.conversations import OUTCOME, TITLE, claude_lines, edit_of_work, work
from tests.privacy.test_privacy import SECRETS
from tests.project import DAY, MARCH, Project, observation
from tests.sync.conftest import BILLING
from tests.sync.test_sync import RULES, settle, without_line
from tests.wiki.test_stored_formats import CITED, RELEASES, SECOND, UNCITED, restore

HERON = "Billing gives Blue Heron a discount"
SESSION = "sessions/2026-03-06-cf4c4732.md"


def pushed(remote):
    """Every message, file name and version on the branch."""
    return remote.git("log", "-p", "-m", "--text", "memwiki", "--", check=False)


def follow(project, said):
    project.git(*said.split("`")[1].split()[1:])


def uncited(remote, release):
    return [word for word in UNCITED[release] if word in pushed(remote)]


@pytest.fixture(params=["new", "moved", "shared"])
def writer(request, project, origin):
    """Has ingested and noted something about Blue Heron, and has not pushed that."""
    if request.param == "new":
        shutil.rmtree(project.wiki)
        project.run("install", "--own-branch")
    elif request.param == "shared":
        request.getfixturevalue("first")
    project.offline(observation(2), observation(3, HERON))
    project.run("remember", "They pay late", "--page", "Blue Heron")
    project.run("install", "--own-branch")
    return project


@pytest.mark.parametrize("how", [[[HERON], ["blue-heron"]], [["--matching", "blue heron"]]])
def test_what_was_forgotten_before_a_push_is_in_no_commit(writer, origin, join, how):
    for what in how:
        writer.run("forget", *what, "--yes")
    writer.offline(observation(4))
    writer.write(BILLING, writer.read(BILLING) + "\nAsk ops.\n")
    assert "Folded" in writer.run("sync").err
    assert "heron" not in pushed(origin).lower() and "Ask ops." in pushed(origin)
    second = join("second")
    assert "Nothing new" in second.offline(observation(2), observation(3, HERON)).out
    writer.run("undo")
    assert "stops at a `forget`" in writer.run("undo", code=1).err
    settle(writer, second)
    assert RULES[2] in second.read(BILLING) and RULES[4] not in second.read(BILLING)
    assert {rule for *_, rule in second.findings()} <= {"orphan"}


def test_teammates_commits_stay_and_their_undo_works(first, second, origin):
    second.offline(observation(2))
    second.run("sync")
    theirs = origin.git("rev-parse", "memwiki")
    first.offline(observation(3, HERON), observation(5))
    first.wiki_git("pull", "--no-rebase")
    first.run("forget", HERON, "--yes")
    first.offline(observation(4))
    second.offline(observation(6))
    second.run("sync")
    first.configure(provider="offline", sources=[str(first.dump())], autoSync=True)
    first.hook_run()
    assert RULES[4] in pushed(origin) and "Heron" not in pushed(origin)
    origin.git("merge-base", "--is-ancestor", theirs, "memwiki")
    first.run("undo")
    settle(first, second)
    assert sorted(second.claims("entities/billing.md"))[:3] == [RULES[n] for n in (2, 5, 6)]


@pytest.mark.parametrize("what", [[HERON], ["--matching", "Blue Heron"]])
def test_what_a_teammate_forgot_is_not_pushed_by_another_who_has_it(first, second, origin, what):
    for clone in (first, second):
        clone.offline(observation(3, HERON))
    second.offline(observation(2))
    first.run("forget", *what, "--yes")
    settle(first, second)
    assert RULES[2] in pushed(origin) and "Heron" not in pushed(origin)


def test_a_line_of_ones_own_with_a_forgotten_text_stops_the_push(first, second, origin):
    second.edit(BILLING, "Another line.", "Ask Blue Heron.")
    first.run("forget", "--matching", "Blue Heron", "--yes")
    first.run("sync")
    assert "billing.md:" in second.run("sync", code=1).err
    second.edit(BILLING, "Blue Heron", "the client")
    second.wiki_git("commit", "-am", "Do not name Blue Heron")
    second.run("sync")
    assert "Ask the client." in pushed(origin) and "Heron" not in pushed(origin)


def test_a_claim_deleted_in_folded_commits_stays_out(first, second):
    for clone in (first, second):
        clone.offline(observation(2), observation(3, HERON))
    without_line(first, RULES[2])
    first.wiki_git("commit", "-am", "Untrue")
    first.run("forget", HERON, "--yes")
    settle(first, second)
    assert RULES[2] not in second.read(BILLING)


def test_a_moved_history_that_was_folded_brings_nothing_back(project, origin, join):
    project.offline(observation(1), observation(3, HERON))
    project.write("wiki/entities/billing.md", project.read("wiki/entities/billing.md") + "\nOld.\n")
    project.commit()
    project.git("push", "origin", "main")
    teammate = join("second")
    teammate.offline(observation(2))
    project.run("install", "--own-branch")
    project.edit(BILLING, "Old.", "New.")
    project.run("forget", HERON, "--yes")
    project.run("sync")
    for clone in (teammate, project):
        clone.run("install", "--own-branch")
    settle(teammate, project)
    assert RULES[2] in pushed(origin) and "Heron" not in pushed(origin)
    assert "Old." not in project.text()


@pytest.mark.parametrize("secret", [SECRETS[0], "Ticket ACME-4711"])
@pytest.mark.parametrize("how", ["stays", "removed", "amend", "message"])
def test_a_secret_in_any_commit_stops_the_push_and_the_way_on_works(writer, origin, secret, how):
    writer.configure(writer.wiki / "memwiki.json", redactionPatterns=[r"ACME-\d+"])
    good = writer.read(BILLING) + "\nAsk ops.\n"
    writer.write(BILLING, good if how == "message" else f"{good}\n{secret}\n")
    options = {"amend": ["--amend", "--no-edit"], "message": ["-m", secret]}
    writer.wiki_git("commit", "-a", *options.get(how, ["-m", "Oops"]))
    if how == "removed":
        writer.write(BILLING, good)
    before, said = pushed(origin), writer.run("sync", code=1).err
    assert pushed(origin) == before and secret not in said
    writer.write(BILLING, good)
    follow(writer, said)
    writer.run("sync")
    assert "Ask ops." in pushed(origin) and RULES[2] in pushed(origin)
    assert secret not in pushed(origin) and writer.errors() == []


def test_a_secret_in_a_moved_history_is_not_pushed_nor_one_left_on_its_page(project, origin):
    project.write("wiki/old.txt", SECRETS[0])
    project.commit()
    (project.wiki / "old.txt").unlink()
    project.write("wiki/topics/keys.md", SECRETS[0])
    project.commit()
    project.run("install", "--own-branch")
    follow(project, project.run("sync", code=1).err)
    assert "Not shared" in project.run("sync", code=1).err
    assert "memwiki.json" in pushed(origin) and SECRETS[0] not in pushed(origin)


def test_a_secret_that_the_remote_has_holds_nothing_up(first, second):
    first.edit(BILLING, "Another line.", SECRETS[0])
    first.wiki_git("commit", "-am", "Oops")
    first.wiki_git("push")
    second.offline(observation(2))
    second.run("sync")


@RELEASES
@pytest.mark.parametrize("state", ["moved", "unpushed", "thinned"])
def test_a_releases_passages_wait_for_a_yes_or_no(request, project, origin, join, release, state):
    if state == "unpushed":
        request.getfixturevalue("first")
        shutil.copytree(release / "wiki", project.wiki, dirs_exist_ok=True)
    else:
        restore(project, release)
    if state == "thinned":
        project.configure("wiki/memwiki.json", retentionDays=0)
        project.run("consolidate", "--provider", "offline")
    project.run("install", "--own-branch")
    project.edit(project.wiki / SESSION, "\n## 09:00", "\nI checked this.\n\n## 09:00")
    project.offline(observation(7, "Billing is slow", "Billing is slow"))
    assert "`memwiki sync --thin`" in project.run("sync", code=1).err.splitlines()[1]
    project.configure(provider="offline", sources=[str(project.dump())], autoSync=True)
    project.hook_run()
    assert uncited(origin, release) == [] and "is slow" not in pushed(origin)
    project.run("sync", "--thin")
    assert uncited(origin, release) == []
    second = join("second")
    assert all(w in second.text(second.wiki / "sessions") for w in [*CITED[release], "I checked"])
    second.configure(provider="offline", sources=[str(release / "codex.jsonl")])
    said = second.run("ingest").out
    assert "Nothing new" in said and "Waiting" not in said
    project.offline(observation(8))
    settle(project, second)


@pytest.mark.parametrize(("answers", "sent"), [("y y", "thin"), ("n y y", "all"), ("n n", "")])
def test_at_a_terminal_sync_offers_to_thin_them(project, origin, monkeypatch, answers, sent):
    restore(project, SECOND).run("install", "--own-branch")
    monkeypatch.setattr("memwiki.cli.sync.at_a_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join([*answers.split(), ""])))
    project.run("sync", code=int(not sent))
    assert ["dentist" in pushed(origin), "as floats" in pushed(origin)] == [
        sent == "all",
        sent != "",
    ]


@RELEASES
@pytest.mark.parametrize("how", ["with the code", "--no-thin"])
def test_passages_that_the_remote_has_are_left_alone(project, origin, release, how):
    restore(project, release)
    if how == "with the code":
        project.git("push", "origin", "main")
    project.run("install", "--own-branch")
    project.run("sync", *([how] if how == "--no-thin" else []))
    project.edit(project.wiki / SESSION, "\n## 09:00", "\nI checked this.\n\n## 09:00")
    before = project.files()
    project.run("sync")
    assert project.files() == before and uncited(origin, release) == UNCITED[release]


def test_another_remote_lacks_what_went_out_with_the_code(project, origin, join, tmp_path):
    restore(project, SECOND).git("push", "origin", "main")
    teammate = join("second")
    teammate.offline(observation(7))
    project.git("init", "--bare", other := tmp_path / "other.git")
    for clone in (project, teammate):
        clone.run("install", "--own-branch", "--remote", other)
        clone.run("sync", code=1)
        clone.run("sync", "--thin")
    assert uncited(Project(other), SECOND) == [] and RULES[7] in pushed(Project(other))


def test_thinning_spares_claude_mems_facts_and_what_todays_model_wrote(project, origin, model):
    restore(project, SECOND).run("install", "--own-branch")
    model.reply = lambda _: {"claims": []}
    project.ingest(observation(7))
    model.reply = edit_of_work
    for day, session in ((20, "new"), (21, "11111111-2222-4333-8444-555555555555")):
        steps = [("user", f"It is day {day}."), *work(project.root)]
        lines = claude_lines(project.root, steps, session, MARCH + day * DAY)
        project.run("ingest", "--from", project.write(f"../{session}.jsonl", "".join(lines)))
    project.edit(project.wiki / "sessions/2026-03-07-6cbe679a.md", "# Rounding of", "# My own")
    project.run("sync", "--thin")
    assert uncited(origin, SECOND) == []
    assert all(words in project.read(project.wiki / SESSION) for words in (OUTCOME, "refunds too"))
    sessions = project.text(project.wiki / "sessions")
    assert all(words in sessions for words in (f"# {TITLE}", RULES[7], "# My own"))


def test_todays_sessions_are_pushed_with_no_question(first, origin, model):
    for turns in (1, 2):
        model.reply = (
            edit_of_work
            if turns == 1
            else lambda p: edit_of_work(p) | {"sessions": [{"session": "s1", "outcome": "Done."}]}
        )
        lines = claude_lines(first.root, work(first.root) * turns)
        first.run("ingest", "--from", first.write("../talk.jsonl", "".join(lines)))
    assert first.run("sync").err == "" and OUTCOME in pushed(origin)


def test_undo_passes_a_teammates_fold_and_stops_at_ones_own(first, second):
    second.offline(observation(7))
    second.run("sync")
    first.run("sync")
    for folder in ("sessions", ".ledger"):
        shutil.copytree(SECOND / "wiki" / folder, first.wiki / folder, dirs_exist_ok=True)
    first.run("sync", "--thin")
    assert "folded" in first.run("undo", code=1).err
    second.run("sync")
    second.run("undo")
    assert RULES[7] not in second.read(BILLING)


def test_a_released_page_that_is_held_back_is_not_pushed_unthinned(project, origin):
    restore(project, SECOND).run("install", "--own-branch")
    project.edit(project.wiki / SESSION, "\n## 09:00", f"\n{SECRETS[0]}\n\n## 09:00")
    assert "held back" in project.run("sync", "--thin", code=1).err and not pushed(origin)
