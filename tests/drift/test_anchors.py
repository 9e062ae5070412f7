import json

import pytest

from tests.drift.conftest import CODE, FILLER, RETRIES, TRIES
from tests.project import DAY, MARCH, observation
from tests.scripted import claim


def test_a_changed_value_is_found_with_its_commit_and_is_not_told(retrying):
    assert (retrying.doubts(), "which is 3" in retrying.told()) == ([], True)
    commit = retrying.land({CODE: RETRIES.replace("= 3", "= 5")})
    retrying.land({CODE: RETRIES.replace("= 3", "= 5  # for slow banks")})
    assert retrying.doubts() == [("drifted", f"`MAX_TRIES` was 3 and is 5 since {commit}")]
    assert "which is 3" not in retrying.told() + retrying.run("context").out


@pytest.mark.parametrize(
    ("path", "line", "text"),
    [
        ("cmd/main.go", 'fs.IntVar(&n, "max-tries", 3, "")', "`--max-tries` defaults to 3"),
        ("deploy.yaml", "  replica_count: 3", "Billing runs with a `replica_count` of 3"),
        ("src/pay.rs", "const MAX_TRIES: u32 = 3;", "Billing stops at `MAX_TRIES` (3)"),
        ("package.json", '"engines": {"node": ">=3"}', "The `engines` field asks for Node 3"),
    ],
)
def test_a_value_is_found_in_any_language(shop, path, line, text):
    shop.land({path: f"{line}\n"})
    shop.learn(text, files=[path])
    assert shop.doubts() == []
    shop.land({path: line.replace("3,", "7,").replace(" 3", " 7").replace("=3", "=7")})
    ((level, cause),) = shop.doubts()
    assert level == "drifted" and "was 3 and is 7" in cause


def test_a_value_is_followed_into_another_file(retrying):
    retrying.land({CODE: FILLER, "src/limits.py": "MAX_TRIES = 3\n"})
    assert retrying.doubts() == []
    commit = retrying.land({"src/limits.py": "MAX_TRIES = 4\n"})
    assert retrying.doubts() == [("drifted", f"`MAX_TRIES` was 3 and is 4 since {commit}")]


def test_a_value_in_another_unit_is_only_a_hint(shop):
    shop.land({CODE: "PAY_TIMEOUT = 30\n"})
    shop.learn("Billing waits `PAY_TIMEOUT`, 30 seconds")
    shop.land({CODE: "PAY_TIMEOUT = 30_000\n"})
    assert [level for level, _ in shop.doubts()] == ["changed"]


def test_a_number_that_only_labels_something_is_no_value(shop):
    shop.land({"docs/flow.md": "Billing sets `run_id` in step-01, and step 02 sends 12 mails.\n"})
    shop.learn(
        "Billing sets `run_id` in step-01", "Billing mails in step 02", files=["docs/flow.md"]
    )
    shop.land({"docs/flow.md": "Billing sets `run_id` in step 1, and step 2 sends 14 mails.\n"})
    assert shop.doubts() == []


def test_paths_and_flags_outside_the_evidence_files_are_checked(shop):
    shop.land({"ci/publish.yaml": "on: push\n", "src/cli.py": f'add("--continue")\n{FILLER}'})
    shop.learn("Billing is released by `publish.yaml`", "Billing resumes with `--continue`")
    commit = shop.land({"ci/publish.yaml": None, "src/cli.py": FILLER, "CHANGES.md": "--continue"})
    assert shop.doubts() == [
        ("drifted", f"`publish.yaml` was deleted in {commit}"),
        ("drifted", f"`--continue` left the code in {commit}"),
    ]


def test_a_path_that_moved_says_where(retrying):
    retrying.learn(f"Billing keeps its limits in `{CODE}`")
    commit = retrying.land({CODE: None, "src/pay.py": RETRIES})
    retrying.land({"src/pay.py": None, "pay.py": RETRIES})
    assert retrying.doubts() == [("drifted", f"`{CODE}` moved in {commit}, and is now `pay.py`")]


def test_a_name_that_only_a_test_still_has_has_left(retrying):
    commit = retrying.land({CODE: FILLER, "tests/test_old.py": "assert not has('MAX_TRIES')\n"})
    assert retrying.doubts() == [("drifted", f"`MAX_TRIES` left the code in {commit}")]


def test_a_name_that_is_only_defined_is_a_hint(shop):
    shop.land({CODE: f"{RETRIES}retry(MAX_TRIES)\n"})
    shop.learn(TRIES)
    shop.land({CODE: RETRIES, "src/pay.py": "again(MAX_TRIES)\n"})
    assert shop.doubts() == []
    shop.land({"src/pay.py": None})
    assert [level for level, _ in shop.doubts()] == ["changed"]


@pytest.mark.parametrize(
    "code", ['MAX_TRIES = 3\nusage("MAX_TRIES is 3")\n', "MAX_TRIES = 3 * 1024\n"]
)
def test_a_new_value_counts_beside_an_old_help_text_and_in_a_sum(shop, code):
    shop.land({CODE: code})
    shop.learn(TRIES)
    commit = shop.land({CODE: code.replace("= 3", "= 5")})
    assert shop.doubts() == [("drifted", f"`MAX_TRIES` was 3 and is 5 since {commit}")]


def test_a_path_that_was_only_in_a_comment_is_a_hint(shop):
    shop.land({CODE: f"# as in old/notes.txt\n{FILLER}", "old/notes.txt": "Notes\n"})
    shop.learn("Billing rounds as `old/notes.txt` says")
    shop.land({"old/notes.txt": None})
    assert [level for level, _ in shop.doubts()] == ["changed"]


def test_an_object_that_git_cannot_read_costs_only_its_claims(outdated):
    outdated.land({"src/mail.py": "SENDER_NAME = 1\n", "src/tax.py": "TAX_RATE = 19\n"})
    outdated.learn("Billing signs mail with `SENDER_NAME`", files=["src/mail.py"])
    outdated.learn("Billing adds a `TAX_RATE` of 19", files=["src/tax.py"])
    lost = outdated.git("rev-parse", "HEAD:src/tax.py").strip()
    outdated.land({"src/mail.py": "pass\n", "src/tax.py": "pass\n"})
    (outdated.root / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert [level for level, _ in outdated.doubts()] == ["drifted"] * 2
    assert outdated.run("lint").out.endswith("2 warnings, 1 claim unchecked.\n")


def test_evidence_may_come_before_its_commit(shop):
    shop.land({CODE: RETRIES.replace("= 3", "= 2")})
    shop.learn(TRIES)
    shop.land({CODE: RETRIES})
    assert shop.doubts() == []
    commit = shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    assert shop.doubts() == [("drifted", f"`MAX_TRIES` was 3 and is 5 since {commit}")]


def test_evidence_may_come_from_a_branch_that_was_squashed(shop):
    shop.git("switch", "-c", "retries")
    shop.land({CODE: RETRIES})
    shop.learn(TRIES)
    shop.git("switch", "main")
    shop.git("merge", "--squash", "retries")
    shop.land()
    shop.git("branch", "-D", "retries")
    shop.git("reflog", "expire", "--expire=all", "--all")
    assert shop.doubts() == []
    commit = shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    assert shop.doubts() == [("drifted", f"`MAX_TRIES` was 3 and is 5 since {commit}")]


def test_the_code_of_an_abandoned_branch_is_not_told_as_fact(shop):
    shop.git("switch", "-c", "retries")
    shop.land({CODE: RETRIES})
    shop.git("switch", "main")
    shop.learn(TRIES)
    assert shop.doubts() == [("drifted", "this branch never had `MAX_TRIES`; retries has")]
    assert "MAX_TRIES" not in shop.told()
    shop.git("merge", "retries")
    assert "which is 3\n" in shop.told()


def test_work_that_was_never_committed_is_told_with_a_mark(shop):
    shop.learn(TRIES, files=["src/billing/retry.py"])
    assert "which is 3 (not in this branch's code)" in shop.told()


def test_changed_lines_are_a_hint_that_is_told_and_never_fails_lint(shop):
    shop.land({CODE: f"send(invoice, weekly, reminder)\n{FILLER}"})
    shop.learn("Billing sends a weekly reminder for each invoice")
    commit = shop.land({CODE: FILLER})
    assert shop.doubts("--strict") == [("changed", f"its lines in `{CODE}` changed in {commit}")]
    for told in (shop.told("weekly reminder"), shop.run("query", "weekly reminder").out):
        assert "each invoice (code changed since)" in told
    shop.configure("wiki/memwiki.json", lint={"changed": False})
    assert shop.doubts() == []


def test_a_reason_stands_when_the_lines_around_it_go(shop):
    shop.land({CODE: "send(invoice, weekly, reminder)\n"})
    shop.learn("Billing sends the invoice reminder weekly, because daily ones annoyed customers")
    shop.land({CODE: None})
    assert shop.doubts() == [] and "annoyed customers\n" in shop.told("invoice reminder weekly")


def test_a_session_passage_gets_the_same_check(shop):
    shop.land({CODE: RETRIES})
    shop.learn(TRIES, type="summary")
    assert "which is 3" in shop.told() and "MAX_TRIES" not in shop.text("wiki/entities")
    shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    assert "which is 3" not in shop.told()


def test_a_claim_that_a_person_reworded_is_told_with_a_mark(outdated):
    outdated.edit("wiki/entities/billing.md", "gives up", "always gives up")
    assert "which is 3 (code changed since)" in outdated.told()


def test_no_finding_quotes_an_excluded_file_or_a_secret(retrying):
    retrying.land({CODE: RETRIES.replace("= 3", "= 98765")})
    retrying.configure("wiki/memwiki.json", redactionPatterns=["9876\\d"])
    assert "98765" not in json.dumps(found := retrying.doubts()) and found
    retrying.configure("wiki/memwiki.json", redactionPatterns=[], excludePaths=["rules.py"])
    assert retrying.doubts() == []


def test_a_shallow_clone_says_what_it_cannot_know(outdated, tmp_path):
    outdated.git("clone", "--depth=1", outdated.root.as_uri(), str(tmp_path / "shallow"))
    result = outdated.run("lint", "--json", cwd=tmp_path / "shallow")
    assert "shallow" in result.err and "fetch --unshallow" in result.err
    assert result.json()["warnings"] == []


@pytest.mark.parametrize(
    "files",
    [
        {CODE: f"DEFAULT = 3\nMAX_TRIES = DEFAULT\nPAUSE = MAX_TRIES * 2\n{FILLER}"},
        {CODE: f"MAX_TRIES = (\n    3\n)\nassert MAX_TRIES > 0\n{FILLER}"},
        {CODE: f"{RETRIES}class Refunds:\n    MAX_TRIES = 9\n"},
        {CODE: FILLER, "src/limits.py": "MAX_TRIES: int = 3\n", "src/mail.py": "MAX_TRIES = 9\n"},
        {CODE: FILLER, "src/news/limits.py": "MAX_TRIES = 3\n"},
        {CODE: FILLER, "src/file-lock.ts": "MAX_TRIES = 3\n"},
        *({CODE: RETRIES.replace("= 3", f"= {same}")} for same in ("1 + 2", "0x3", "3.0")),
    ],
)
def test_a_refactoring_that_keeps_the_value_is_no_drift(retrying, files):
    retrying.land(files)
    assert "which is 3" in retrying.told()


def test_a_file_that_is_now_ignored_is_only_a_hint(retrying):
    retrying.learn(f"Billing keeps its limits in `{CODE}`")
    retrying.git("rm", "--cached", CODE)
    retrying.land({".gitignore": ".memwiki/\nrules.py\n"})
    assert [level for level, _ in retrying.doubts()] == ["changed"]


def test_a_teammates_change_from_just_before_the_evidence_is_a_hint(shop):
    shop.land({CODE: RETRIES})
    shop.git("switch", "-c", "theirs")
    shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    shop.git("switch", "main")
    an_hour_later = MARCH + shop.day * DAY + DAY // 24
    shop.offline(observation(1, TRIES, type="bugfix", created_at_epoch=an_hour_later))
    shop.land({"src/other.py": FILLER})
    shop.git("merge", "--no-edit", "theirs")
    assert "which is 3 (code changed since)" in shop.told()


def test_odd_file_names_and_submodule_settings_do_not_stop_the_check(retrying):
    retrying.git("config", "submodule.recurse", "true")
    commit = retrying.land({CODE: FILLER, "src/\x01odd.py": FILLER})
    assert retrying.doubts() == [("drifted", f"`MAX_TRIES` left the code in {commit}")]


def test_a_sessions_outcome_gets_the_same_check(shop):
    shop.git("switch", "-c", "retries")
    shop.land({CODE: RETRIES})
    shop.offline(observation(2, f"Completed: {TRIES}", type="summary"))
    assert "which is 3" in shop.run("context").out
    shop.day += 2
    shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    assert "which is 3" not in shop.run("context").out


def test_a_whole_page_comes_with_a_warning_for_what_drifted(outdated):
    shown = outdated.run("show", "billing")
    assert TRIES in shown.out and "bears out" not in shown.out
    assert f"no longer bears out “{TRIES}”" in shown.err
    outdated.run("install", "--hooks")
    read = outdated.over_mcp(lambda client: client.call_tool("wiki_read", {"slug": "billing"}))
    assert f"no longer bears out “{TRIES}”" in read.content[0].text


def test_an_exported_skill_comes_with_a_warning_for_a_step_that_drifted(shop, model):
    shop.land({CODE: RETRIES})
    page = {"title": "Billing", "type": "skill", "evidence": ["o1"]}
    model.replies({"pages": [page], "claims": [claim(TRIES, heading="Steps")]})
    shop.ingest(observation(1, TRIES))
    assert "bears out" not in shop.run("export", "--skills", "out").err
    shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    assert f"bears out “{TRIES}”" in shop.run("export", "--skills", "out").err
