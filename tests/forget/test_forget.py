"""`memwiki forget`, through the command line, with real git and the real merge driver."""

import io
import json

import pytest

from memwiki.errors import MemwikiError
from memwiki.forget.run import forget_claim
from memwiki.store.workspace import find_workspace
from tests.project import observation, page_text, shared
from tests.scripted import claim

BILLING = "entities/billing.md"
FACT = "Billing exports invoices to the zanzibar7 host"
OTHER = "Refunds need approval from two accountants"
ROW = observation(
    1,
    FACT,
    OTHER,
    title="Invoices are exported to zanzibar7",
    subtitle="The export goes to zanzibar7",
    narrative="We looked around. It all ends up on zanzibar7.",
)


@pytest.fixture
def shop(project):
    project.offline(ROW)
    return project


def answer(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.StringIO(text))


def assert_gone(project, words="zanzibar7"):
    assert words not in project.text().lower() + project.text(".memwiki").lower()
    assert project.findings() == project.status() == []


def session_of(project):
    return min(path for path in project.files() if path.startswith("sessions/"))


def test_a_claim_goes_with_all_that_retells_it_and_its_neighbour_stays(shop):
    shop.run("consolidate")
    shop.run("query", "zanzibar7")
    result = shop.run("forget", "exports invoices to the", "--yes")
    assert FACT in result.out
    assert "Git history still has it" in result.out
    assert_gone(shop)
    assert "zanzibar" not in shop.git("log", "-1", "--format=%B")
    assert shop.claims(BILLING) == shop.claims(session_of(shop)) == [OTHER]


def test_it_does_not_come_back(shop, tmp_path):
    shop.run("forget", FACT, "--yes")
    assert "forget" in shop.run("undo", code=1).err
    for project in (shop, shop.clone(tmp_path / "clone")):
        assert "Nothing new" in project.offline(ROW, flags=("--project", "shop")).out
        project.run("consolidate")
        assert_gone(project)


def test_a_model_is_not_given_it_again(shop, model):
    shop.run("forget", FACT, "--yes")
    assert "Nothing new" in shop.ingest(ROW, flags=("--redo",)).out
    assert_gone(shop)


def test_undo_still_reverts_what_came_later(shop):
    shop.run("forget", FACT, "--yes")
    shop.offline(observation(2))
    shop.run("undo")
    assert shop.claims(BILLING) == [OTHER]
    assert_gone(shop)


def test_a_models_claim_takes_the_fact_that_it_rewords(project, model):
    reworded = "Invoices go to the zanzibar7 host."
    model.replies({"claims": [claim(reworded), claim(f"{OTHER}.")]})
    project.ingest(ROW)
    (found,) = [c for _, c in project.page(BILLING).claims() if c.text == reworded]
    project.run("forget", found.id, "--yes")
    assert_gone(project)
    assert project.claims(session_of(project)) == [OTHER]


@pytest.mark.parametrize(("typed", "code"), [("n\n", 0), ("\n", 0), ("", 1)])
def test_without_a_yes_nothing_changes(shop, monkeypatch, typed, code):
    before = shop.files(), shop.head()
    answer(monkeypatch, typed)
    assert FACT in shop.run("forget", FACT, code=code).out
    assert (shop.files(), shop.head()) == before


def test_yes_at_the_question(shop, monkeypatch):
    answer(monkeypatch, "y\n")
    shop.run("forget", FACT)
    assert_gone(shop)


def test_a_line_saved_during_the_question_is_not_removed_unseen(shop, monkeypatch):
    class Slow(io.StringIO):
        def readline(self):
            shop.write(f"wiki/{BILLING}", shop.read(f"wiki/{BILLING}") + "\nMine.\n")
            return "y\n"

    monkeypatch.setattr("sys.stdin", Slow())
    assert "changed meanwhile" in shop.run("forget", "billing", code=1).err
    assert "Mine." in shop.text()


def test_several_matches_are_listed_and_none_gets_a_hint(project):
    project.offline(observation(1), observation(2))
    before = project.files()
    listed = project.run("forget", "to invoices", "--yes", code=1).err.splitlines()[1:]
    assert "Did you mean entities/billing.md" in project.run("forget", "biling", code=1).err
    assert project.files() == before
    project.run("forget", listed[0].split()[0], "--yes")
    assert project.claims(BILLING) == ["Billing applies rule 2 to invoices"]


def test_copies_go_together(shop):
    shop.offline(observation(2, FACT, "Search is fuzzy", files_modified='["src/search/a.py"]'))
    shop.write(f"wiki/{BILLING}", shop.read(f"wiki/{BILLING}") + f"\n## Mine\n\n- {FACT}.\n")
    shop.commit()
    assert f"(by a person) {FACT}" in shop.run("forget", "zanzibar7", "--yes").out
    assert_gone(shop)


def test_a_persons_line_goes_alone(shop):
    block = "\n<!-- human:start -->\n- Keep this\n{}<!-- human:end -->\n"
    before = shop.read(f"wiki/{BILLING}")
    shop.write(f"wiki/{BILLING}", before + block.format("- The door code\n  is quokka\n"))
    shop.commit()
    shop.run("forget", "code is quokka", "--yes")
    assert shop.read(f"wiki/{BILLING}") == before + block.format("")
    assert_gone(shop, "quokka")


def test_a_personal_layer_needs_no_git_or_ledger(project, home):
    page = home / ".memwiki/agents/scout/topics/notes.md"
    page.parent.mkdir(parents=True)
    page.write_text(page_text("Notes", "- Tea at four\n- The code is quokka", type="topic"))
    project.run("forget", "quokka", "--agent", "scout", "--yes")
    assert page.read_text().endswith("- Tea at four\n")
    assert "empty" in project.run("forget", "quokka", "--scope", "session", code=1).err


def test_a_session_takes_only_the_claims_that_rest_on_it_alone(shop):
    shop.offline(observation(2, OTHER))
    shop.edit(f"wiki/{BILLING}", "two accountants", "three accountants")
    shop.commit()
    first = session_of(shop)
    shop.run("forget", "session-1", "--yes")
    assert first not in shop.files()
    ((_, kept),) = [pair for pair in shop.page(BILLING).claims() if pair[1].bullet]
    assert "three accountants" in kept.text
    assert [citation.date for citation in kept.citations] == ["2026-03-03"]
    assert_gone(shop)


def test_a_page_goes_and_links_to_it_become_words(harbor):
    harbor.run("consolidate")
    pages = [path for path in harbor.files() if path.startswith(("entities/", "decisions/"))]
    for path in [path for path in pages if path != "entities/harbor.md"]:
        harbor.run("forget", path, "--yes")
        harbor.run("consolidate")
        assert path[:-3] + "|" not in harbor.text()
        assert path not in harbor.files()
        assert harbor.findings() == []


def test_a_title_that_tells_it_is_replaced(harbor):
    harbor.run("forget", "integer cents", "--yes")
    assert "integer cents" not in harbor.text().replace("-", " ")
    assert "Revision 0013" in harbor.text("wiki/decisions")
    assert harbor.findings() == []


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
@pytest.mark.parametrize("shared_first", [True, False])
def test_a_merge_does_not_bring_it_back(project, tmp_path, how, shared_first):
    project.offline(observation(9), *[ROW] * shared_first)
    teammate = project.clone(tmp_path / "teammate")
    project.offline(ROW)
    teammate.offline(ROW, observation(2))
    project.run("forget", FACT, "--yes")
    teammate.git("pull", how)
    assert "zanzibar7" not in teammate.text("wiki/entities") + teammate.text("wiki/sessions")
    assert "Billing applies rule 2 to invoices" in teammate.claims(BILLING)
    assert OTHER in teammate.claims(BILLING)


def test_what_git_alone_merges_back_is_reported_and_goes_again(project, tmp_path):
    project.offline(observation(9))
    teammate = project.clone(tmp_path / "teammate")
    for side in (project, teammate):
        side.offline(ROW, *[observation(2)] * (side is teammate))
    project.run("forget", "session-1", "--yes")
    teammate.git("pull", "--no-rebase")
    report = teammate.run("lint", "--json").json()["warnings"]
    advice = next(f for f in report if f["rule"] == "forgotten")
    assert "zanzibar7" not in json.dumps(report)
    teammate.run("forget", advice["detail"].strip("`").split()[-1], "--yes")
    assert_gone(teammate)


def test_an_agent_may_forget_only_the_machines_claims(shop):
    shop.edit(f"wiki/{BILLING}", "two accountants", "three accountants")
    shop.write(f"wiki/{BILLING}", shop.read(f"wiki/{BILLING}") + f"\nMy own line.\n\n{FACT}\n")
    workspace, before = find_workspace(shop.root), shop.files()
    for what in ("billing", "session-1", "three accountants", "My own line"):
        with pytest.raises(MemwikiError, match="A person can"):
            forget_claim(workspace, what, print)
    assert shop.files() == before
    told = forget_claim(workspace, FACT, print)
    assert "Git history still has it" in told
    assert "Kept, though it has the same words" in told
    assert shop.text().count("zanzibar7") == 1


def test_real_sessions_can_be_forgotten_one_by_one(project):
    dump = shared("observations/skill-forge.jsonl")
    project.run("ingest", "--from", dump, "--provider", "offline", "--all-projects")
    known = {(page, rule) for page, _, rule in project.findings()}
    for path in [path for path in project.files() if path.startswith("sessions/")][:4]:
        project.run("forget", path, "--yes")
        assert path not in project.text()
        assert {(page, rule) for page, _, rule in project.findings()} <= known


@pytest.mark.parametrize("scope", ["project", "user"])
@pytest.mark.parametrize("neighbours", [[], ["Tea is at four"]])
def test_an_earlier_export_does_not_bring_a_persons_line_back(shop, tmp_path, scope, neighbours):
    for line in (*neighbours, "Door code is quokka"):
        shop.run("remember", line, "--scope", scope)
    shop.run("export", tmp_path / "old.json", "--scope", scope)
    shop.run("forget", "door code", "--yes", "--scope", scope)
    assert "left out" in shop.run("import", tmp_path / "old.json", "--scope", scope).err
    now = shop.run("export", "--scope", scope).out
    assert "quokka" not in now
    assert all(line in now for line in neighbours)


def test_an_earlier_export_does_not_bring_a_persons_page_back(shop, tmp_path):
    shop.write("wiki/topics/door.md", page_text("Door", "Code:\n\n```\nquokka\n```", type="topic"))
    shop.commit()
    shop.run("export", tmp_path / "old.json")
    shop.run("forget", "Door", "--yes")
    shop.run("import", tmp_path / "old.json")
    assert_gone(shop, "quokka")


def test_an_observation_goes_by_its_title(project):
    project.offline(observation(1), observation(2, OTHER, title="Met the quokka auditors"))
    project.run("forget", "quokka auditors", "--yes")
    assert_gone(project, "quokka")
    assert OTHER not in project.text()
    assert "rule 1" in project.text()


def test_a_persons_heading_goes_with_its_lines(shop):
    before = shop.read(f"wiki/{BILLING}")
    shop.write(f"wiki/{BILLING}", f"{before}\n## The quokka deal\n\n- Signed in May\n")
    shop.commit()
    shop.run("forget", "the quokka deal", "--yes")
    assert shop.read(f"wiki/{BILLING}").rstrip() == before.rstrip()


@pytest.mark.parametrize("flags", [("--scope", "user"), ("--scope", "session"), ("--agent", "a1")])
def test_a_match_in_another_layer_is_pointed_to(shop, flags):
    shop.run("remember", "private thing here now", *flags)
    assert " ".join(flags) in shop.run("forget", "private thing", code=1).err
    shop.run("forget", "private thing", "--yes", *flags)


def test_a_match_in_the_wiki_above_is_pointed_to(shop):
    shop.write("api/README.md", "")
    shop.run("install", "-C", "api")
    assert "`-C ..`" in shop.run("forget", FACT, cwd=shop.root / "api", code=1).err


def test_a_page_is_named_with_its_layer(shop):
    shop.run("remember", "private thing here now", "--scope", "user")
    assert "the whole page" in shop.run("forget", "user:notes", "--yes").out


def test_a_page_leaves_observations_that_it_does_not_cite(project):
    aside = observation(2, OTHER, narrative="We saw invoices, exports, a host.")
    project.offline(observation(1, FACT), aside)
    (line,) = [n for n in project.read(f"wiki/{BILLING}").splitlines() if "zanzibar7" in n]
    project.write("wiki/entities/host.md", page_text("Host", line))
    project.edit(f"wiki/{BILLING}", line, "")
    project.commit()
    assert "again: 1 observation." in project.run("forget", "Host", "--yes").out
    assert "We saw invoices" in project.read(f"wiki/{session_of(project)}")


@pytest.mark.parametrize("command", [("remember", "Tea is at four"), ("import", "tea.md")])
def test_undo_refuses_a_persons_text_and_points_to_forget(shop, command):
    shop.write("tea.md", "# Tea\n\nTea is at four\n")
    shop.run(*command)
    head = shop.head()
    assert "memwiki forget" in shop.run("undo", code=1).err
    assert shop.head() == head
