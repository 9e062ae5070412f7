from tests.drift.conftest import CODE, FILLER, RETRIES, TRIES

PAGE = "wiki/entities/billing.md"


def place(project):
    (finding,) = project.run("lint", "--json").json()["warnings"]
    return f"wiki/{finding['page']}:{finding['line']}"


def test_a_dismissal_lasts_until_that_code_changes_again(outdated, tmp_path):
    page = outdated.read(PAGE)
    outdated.run("lint", "--dismiss", place(outdated))
    assert (outdated.doubts(), outdated.read(PAGE), outdated.status()) == ([], page, [])
    assert "which is 3\n" in outdated.told()
    assert outdated.clone(tmp_path / "other").findings() == []
    outdated.land({CODE: "import os\n" + outdated.read(CODE)})
    assert outdated.doubts() == []
    outdated.land({CODE: RETRIES.replace("= 3", "= 8")})
    assert "is 8" in outdated.doubts()[0][1] and "which is 3" not in outdated.told()


def test_undo_takes_a_dismissal_back(outdated):
    outdated.run("lint", "--dismiss", place(outdated))
    outdated.run("undo")
    assert len(outdated.doubts()) == 1 and "which is 3" in outdated.read(PAGE)


def test_dismissing_a_place_with_no_finding_writes_nothing(outdated):
    head = outdated.head()
    result = outdated.run("lint", "--dismiss", place(outdated), "--dismiss", f"{PAGE}:1", code=1)
    assert f"{PAGE}:1" in result.err and (outdated.head(), outdated.status()) == (head, [])


def test_against_lists_only_what_the_branch_made_untrue_on_the_lines_of_code(outdated):
    outdated.land({"src/mail.py": f"{FILLER}MAIL_BATCH = 50\n"})
    outdated.learn("Mail goes out in lots of `MAIL_BATCH`, 50", files=["src/mail.py"])
    outdated.git("switch", "-c", "topic")
    assert outdated.doubts("--against", "main") == []
    commit = outdated.land({"src/mail.py": f"{FILLER}MAIL_BATCH = 80\n"})
    cause = f"`MAIL_BATCH` was 50 and is 80 since {commit}"
    assert outdated.doubts("--against", "main") == [("drifted", cause)]
    printed = outdated.run("lint", "--against", "main", "--format", "github", "--strict", code=1)
    assert printed.out.startswith(f"::warning file=src/mail.py,line=21,title=drifted::{cause}")


def test_against_names_a_ref_that_git_does_not_know(retrying):
    assert "`origin/main`" in retrying.run("lint", "--against", "origin/main", code=1).err
    assert "`--all`" in retrying.run("lint", "--against=--all", code=1).err


def test_against_lists_a_claim_that_the_branch_itself_made_and_broke(shop):
    shop.git("switch", "-c", "topic")
    shop.land({CODE: RETRIES})
    shop.learn(TRIES)
    commit = shop.land({CODE: RETRIES.replace("= 3", "= 5")})
    cause = f"`MAX_TRIES` was 3 and is 5 since {commit}"
    assert shop.doubts("--against", "main") == [("drifted", cause)]
