"""Two clones and a bare remote."""

import http.server
import io
import shutil
import threading

import pytest

from memwiki.git.remote import Remote
from tests.privacy.test_privacy import SECRETS
from tests.project import observation, page_text
from tests.sync.conftest import BILLING

RULES = [f"Billing applies rule {n} to invoices" for n in range(9)]


def settle(first, second):
    for clone in (first, second, first):
        clone.run("sync")
    assert first.files() == second.files()
    assert first.errors() == [] and not first.wiki_git("status", "--porcelain")


def without_line(clone, words):
    lines = clone.read(BILLING).splitlines(keepends=True)
    clone.write(BILLING, "".join(line for line in lines if words not in line))


def test_ingests_and_edits_of_one_page_reach_both(first, second):
    first.offline(observation(2), observation(4))
    second.offline(observation(3), observation(4))
    first.edit(BILLING, "A line by hand.", "The first's line.")
    second.edit(BILLING, "Another line.", "The second's line.")
    settle(first, second)
    assert sorted(first.claims("entities/billing.md"))[:3] == RULES[2:5]
    assert "The first's line.\n\nThe second's line." in first.read(BILLING)
    assert len(first.ledger()) == first.read(".memwiki/wiki/log.md").count("(sessions/") == 4
    assert first.findings() == []


def test_a_line_that_both_changed_is_named_and_nothing_is_half_merged(first, second, origin):
    second.edit(BILLING, "Another line.", "Ask finance.")
    second.offline(observation(2))
    second.run("sync")
    first.edit(BILLING, "Another line.", "Ask legal.")
    before, line = first.files(), first.read(BILLING).splitlines().index("Ask legal.") + 1
    said = first.run("sync", code=1).err
    assert f"billing.md:{line}\n  you: Ask legal.\n  second: Ask finance.\n" in said
    assert first.files() == before and not first.wiki_git("status", "--porcelain")
    first.configure(sources=["git"])
    assert "Two people changed" in first.run("status").out
    first.wiki_git("merge", "origin/memwiki", check=False)
    assert "conflict_markers" in first.run("sync", code=1).err
    text = first.read(BILLING)
    start, end = text.index("<<<<<<<"), text.index(">>>>>>> theirs")
    first.write(BILLING, f"{text[:start]}Ask both.{text[end + 14 :]}")
    settle(first, second)
    assert "Ask both." in second.read(BILLING) and RULES[2] in second.read(BILLING)


def test_taking_over_the_others_line_settles_it(first, second):
    for clone, text in ((second, "Ask finance."), (first, "Ask legal.")):
        clone.edit(BILLING, "Another line.", text)
        clone.run("sync", code=None)
    first.edit(BILLING, "Ask legal.", "Ask finance.")
    settle(first, second)


def test_it_tries_again_when_someone_was_quicker(first, second, monkeypatch):
    first.offline(observation(2))
    push, quicker = Remote.push, [3, 4]

    def after_the_other(remote, commit):
        if quicker:
            second.offline(observation(quicker.pop()))
            second.wiki_git("push")
        return push(remote, commit)

    monkeypatch.setattr(Remote, "push", after_the_other)
    assert "received 2 commits" in first.run("sync").out
    settle(first, second)
    assert sorted(second.claims("entities/billing.md"))[:3] == RULES[2:5]


@pytest.mark.parametrize("obstacle", ["offline", "refused"])
def test_what_cannot_be_shared_is_kept_and_status_says_so(first, origin, tmp_path, obstacle):
    first.run("remember", "Deploys are on Tuesdays")
    if obstacle == "offline":
        origin.root.rename(tmp_path / "away")
    else:
        origin.write("hooks/pre-receive", "#!/bin/sh\necho No pushes today\nexit 1\n").chmod(0o755)
    said = first.run("sync", code=1).err
    assert ("Cannot fetch" if obstacle == "offline" else "No pushes today") in said
    first.configure(sources=["git"])
    unshared = first.run("status", "--json").json()["unshared"]
    assert unshared["commits"] == 1 and "entities/shop.md" in unshared["files"]
    assert "Not shared    1 commit; 2 files: entities/shop.md" in first.run("status").out


def test_the_first_push_says_what_becomes_visible(first, second, origin):
    second.offline(observation(2))
    said = second.run("sync").err
    assert "2 pages" in said and "1 session page" in said and "Everyone who can read" in said
    second.offline(observation(3))
    assert second.run("sync").err == ""


def test_at_a_terminal_the_first_push_can_be_declined(second, origin, monkeypatch):
    monkeypatch.setattr("memwiki.cli.sync.at_a_terminal", lambda: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    second.offline(observation(2))
    assert "Nothing was pushed" in second.run("sync", code=1).err
    assert "rule 2" not in origin.git("log", "-p", "memwiki")


def test_only_sync_and_auto_sync_push(first, second, origin):
    second.configure(provider="offline", sources=[str(second.dump(observation(2)))])
    second.hook_run()
    assert "rule 2" in second.read(BILLING) and "rule 2" not in origin.git("log", "-p", "memwiki")
    first.run("remember", "Deploys are on Tuesdays")
    first.run("sync")
    second.configure(autoSync=True)
    second.hook_run()
    assert "rule 2" in origin.git("log", "-p", "memwiki") and "Tuesdays" in second.text()
    assert "Everyone who can read" in second.run("context").out


def test_unattended_it_asks_for_no_password_and_logs_none(first, tmp_path, monkeypatch):
    class Locked(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            headers.append(self.headers["X-Token"])
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    headers, asked = [], tmp_path / "asked"
    asker = first.write("../ask", f"#!/bin/sh\ntouch {asked}\necho x\n")
    asker.chmod(0o755)
    first.wiki_git("config", "core.askPass", asker)
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever).start()
        address = f"127.0.0.1:{server.server_port}"
        try:
            first.run("install", "--own-branch", "--remote", f"http://s3cret@{address}/wiki.git")
            first.git("config", f"http.http://{address}/.extraHeader", "X-Token: of the code")
            first.configure(provider="offline", sources=[str(first.dump())], autoSync=True)
            first.hook_run()
        finally:
            server.shutdown()
    log = first.read(".memwiki/daemon.log")
    assert "Not synced" in log and "s3cret" not in log + first.run("status").out
    assert not asked.exists() and headers[0] == "of the code"


def test_a_secret_typed_by_hand_and_an_editors_files_are_not_shared(first, origin):
    first.write(".memwiki/wiki/topics/keys.md", "password = hunter2-Zq81mK0x\n")
    for litter in (".obsidian/workspace.json", "entities/.billing.md.swp", "index.md~", ".env"):
        first.write(f".memwiki/wiki/{litter}", "hunter2")
    first.edit(BILLING, "Another line.", "Ask ops.")
    assert "keys.md:1: error secret" in first.run("sync", code=1).err
    pushed = origin.git("log", "-p", "memwiki")
    assert "Ask ops." in pushed and "hunter2" not in pushed


def test_an_emptied_folder_is_not_shared(first, origin):
    before = origin.git("rev-parse", "memwiki")
    for path in first.wiki.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert "checkout HEAD" in first.run("sync", code=1).err
    assert origin.git("rev-parse", "memwiki") == before


def test_a_purged_history_is_not_pushed_back(first, second, origin):
    first.run("remember", "The door code is on the fridge")
    settle(first, second)
    first.wiki_git("push", "--force", "origin", "HEAD~:memwiki")
    second.offline(observation(2))
    second.wiki_git("fetch")
    advice = second.run("sync", code=1).err.split("`")[1]
    second.git(*advice.split()[1:])
    second.run("sync")
    pushed = origin.git("log", "-p", "memwiki")
    assert "rule 2" in pushed and "fridge" not in pushed
    origin.git("branch", "-D", "memwiki")
    assert "is gone from" in second.run("sync", code=1).err and "memwiki" not in origin.git(
        "branch"
    )


def test_an_edit_follows_a_page_that_the_other_renamed(first, second):
    first.run("mv", "billing", "Invoicing")
    second.edit(BILLING, "Another line.", "Ask ops.")
    second.offline(observation(2))
    for clone in (first, second):
        clone.run("sync")
    text = second.read(".memwiki/wiki/entities/invoicing.md")
    assert "Ask ops." in text and RULES[2] in text and not (second.root / BILLING).exists()


def test_of_a_deleted_page_only_what_the_other_added_stays(first, second):
    (first.root / BILLING).unlink()
    second.edit(BILLING, "Another line.", "Ask ops.")
    second.offline(observation(2))
    settle(first, second)
    assert first.claims("entities/billing.md") == [RULES[2]]
    assert "Ask ops." in first.read(BILLING) and "A line by hand" not in first.read(BILLING)


@pytest.mark.parametrize("how", ["delete", "forget"])
def test_what_both_ingested_and_one_took_out_stays_out(first, second, how):
    for clone in (first, second):
        clone.offline(observation(2, title="Search", files_modified='["src/search/a.py"]'))
        clone.offline(observation(3))
    if how == "forget":
        for rule in RULES[2:4]:
            first.run("forget", rule, "--yes")
    else:
        (first.wiki / "entities/search.md").unlink()
        without_line(first, RULES[3])
    first.run("lint", "--fix")
    settle(first, second)
    standing = first.text() if how == "forget" else first.text(first.wiki / "entities")
    assert RULES[2] not in standing and RULES[3] not in standing


def test_two_who_each_started_a_wiki_end_up_with_one(project, origin, join):
    other = join("second", install=["--own-branch"])
    other.configure(".memwiki/wiki/memwiki.json", projects=["store"], retentionDays=30)
    project.run("install", "--own-branch")
    project.offline(observation(1))
    other.offline(observation(2))
    settle(project, other)
    assert sorted(other.claims("entities/billing.md")) == RULES[1:3]
    team = other.read(".memwiki/wiki/memwiki.json")
    assert '"store"' in team and '"shop"' in team and "retentionDays" in team


def test_two_pictures_of_one_name_and_a_file_against_a_folder_are_clashes(first, second):
    first.write(".memwiki/wiki/plan.png", b"\0one")
    first.write(".memwiki/wiki/drafts", "A file.")
    first.run("sync")
    second.write(".memwiki/wiki/plan.png", b"\0other")
    second.write(".memwiki/wiki/drafts/a.md", page_text("A"))
    said = second.run("sync", code=1).err
    assert "plan.png:1" in said and "drafts:1" in said


def test_undo_takes_back_ones_own_change_after_a_sync(first, second):
    second.offline(observation(2))
    first.offline(observation(3))
    settle(first, second)
    second.run("undo")
    settle(first, second)
    assert RULES[3] in first.read(BILLING) and RULES[2] not in first.read(BILLING)


def test_sync_says_why_it_has_nothing_to_do(project):
    assert "--own-branch" in project.run("sync", code=1).err
    project.run("install", "--own-branch")
    assert "no remote" in project.run("sync", code=1).err


def test_a_merge_by_hand_does_not_bring_a_deleted_page_back(first, second):
    first.run("remember", "Acme pays late", "--page", "acme")
    settle(first, second)
    first.run("forget", "acme", "--yes")
    first.edit(BILLING, "Another line.", "Ask finance.")
    first.run("sync")
    second.run("remember", "They moved to Lyon", "--page", "acme")
    second.edit(BILLING, "Another line.", "Ask legal.")
    second.run("sync", code=1)
    second.wiki_git("merge", "origin/memwiki", check=False)
    second.wiki_git("checkout", "--theirs", "entities/billing.md")
    settle(second, first)
    assert "Lyon" in first.text() and "pays late" not in first.text()


def test_a_purge_is_noticed_after_a_pull_by_hand(first, second):
    first.run("remember", "The door code is on the fridge")
    first.run("sync")
    second.wiki_git("pull")
    first.wiki_git("push", "--force", "origin", "HEAD~:memwiki")
    assert "was rewritten" in second.run("sync", code=1).err


def test_half_of_a_rename_is_not_shared(first, second):
    first.edit(BILLING, "Another line.", SECRETS[0])
    first.run("mv", "billing", "payments")
    first.run("sync", code=1)
    second.run("sync")
    assert "port 80" in second.read(BILLING) and second.errors() == []


def test_a_secret_in_a_commit_by_hand_is_not_pushed(first, origin):
    first.edit(BILLING, "Another line.", SECRETS[0])
    first.wiki_git("commit", "-am", "Oops")
    first.edit(BILLING, SECRETS[0], "Ask finance.")
    first.git(*first.run("sync", code=1).err.split("`")[1].split()[1:])
    first.run("sync")
    pushed = origin.git("log", "-p", "memwiki")
    assert "Ask finance." in pushed and SECRETS[0] not in pushed


def test_settings_that_a_teammate_broke_and_mended_arrive(first, second):
    good = first.read(first.wiki / "memwiki.json")
    for text in ("{ broken", good):
        first.write(first.wiki / "memwiki.json", text)
        first.wiki_git("commit", "-am", "Settings")
        first.wiki_git("push")
        second.run("sync", code=None)
    assert "In step" in second.run("sync").out


def test_the_wiki_follows_the_codes_remote_to_a_new_address(first, origin, tmp_path):
    origin.git("clone", "--bare", ".", tmp_path / "new.git")
    first.git("remote", "set-url", "origin", tmp_path / "new.git")
    first.offline(observation(2))
    said = first.run("sync")
    assert "new.git" in said.out and "first push" in said.err
    assert "rule 2" not in origin.git("log", "-p", "memwiki")
