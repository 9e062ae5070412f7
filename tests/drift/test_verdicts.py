from itertools import count

import pytest

from memwiki.drift import verdicts
from memwiki.git import code_history
from memwiki.git.run import NO_ANSWER
from tests.drift.conftest import CODE, FILLER, RETRIES
from tests.live.servers import wait_until


@pytest.fixture
def checks(monkeypatch):
    """The texts that were checked anew."""
    texts, fresh = [], verdicts.Verdicts.fresh

    def noting(self, statements):
        texts.extend(statement.text for statement in statements)
        return fresh(self, statements)

    monkeypatch.setattr(verdicts.Verdicts, "fresh", noting)
    return texts


def test_a_verdict_is_kept_until_what_it_depends_on_changes(retrying, checks):
    retrying.told()
    checks.clear()
    retrying.land({"src/other.py": FILLER})
    assert "which is 3" in retrying.told() and checks == []
    retrying.edit(CODE, "= 3", "= 5")
    assert "which is 3" not in retrying.told() and checks


def test_a_name_that_comes_back_in_another_file_is_told_again(retrying):
    retrying.land({CODE: FILLER})
    assert "which is 3" not in retrying.told()
    retrying.land({"src/limits.py": "MAX_TRIES = 3\n"})
    assert "which is 3" in retrying.told()


def test_a_damaged_cache_of_verdicts_is_made_anew(outdated, checks):
    outdated.told()
    (file,) = (outdated.root / ".memwiki").rglob("verdicts-*")
    file.write_bytes(b"x" * 5000)
    for _ in range(2):  # one read drops the file, and the next fills a new one
        assert "which is 3" not in outdated.told()
    checks.clear()
    assert "which is 3" not in outdated.told() and checks == []


def test_when_git_gives_no_answer_a_claim_is_marked_and_what_had_drifted_stays_out(
    retrying, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(code_history, "run_git", lambda *_, **__: NO_ANSWER)
        assert "which is 3 (unchecked)" in retrying.told()
        assert "Could not check" in retrying.run("lint").err
    retrying.land({CODE: RETRIES.replace("= 3", "= 5")})
    retrying.told()
    retrying.land({CODE: RETRIES.replace("= 3", "= 6")})
    monkeypatch.setattr(code_history, "run_git", lambda *_, **__: NO_ANSWER)
    assert "which is 3" not in retrying.told()


def test_a_name_that_is_pasted_back_elsewhere_is_told_again(retrying):
    retrying.write(CODE, FILLER)
    assert "which is 3" not in retrying.told()
    retrying.write("src/limits.py", "MAX_TRIES = 3\n")
    assert "which is 3" in retrying.told()


def test_a_move_counts_as_soon_as_it_is_staged(retrying):
    retrying.learn(f"Billing keeps its limits in `{CODE}`")
    (retrying.root / CODE).rename(retrying.root / "src/pay.py")
    assert "keeps its limits" in retrying.told("billing limits")
    retrying.git("add", "-A")
    assert "keeps its limits" not in retrying.told("billing limits")


def test_a_hook_marks_a_claim_without_waiting_and_the_next_one_knows(retrying):
    retrying.run("install", "--hooks")
    retrying.land({CODE: FILLER})
    sessions = map(str, count())

    def told():
        prompt = "When does billing give up, and what is MAX_TRIES?"
        return retrying.fire("UserPromptSubmit", prompt=prompt, session_id=next(sessions))

    assert "which is 3 (unchecked)" in told()
    wait_until(lambda: "which is 3" not in told(), "the verdict")
    retrying.land({"src/limits.py": "MAX_TRIES = 3\n"})
    wait_until(lambda: "which is 3" in told(), "the verdict on a later commit")
