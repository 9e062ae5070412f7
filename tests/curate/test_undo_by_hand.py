"""Undo, after a person amended memwiki's commit or built on it."""

import pytest

from tests.project import observation, page_text

BILLING, INVOICING = "wiki/entities/billing.md", "wiki/entities/invoicing.md"
MINE = "wiki/topics/mine.md"


@pytest.fixture(params=["here", "elsewhere"])
def amend(project, request):
    def run():
        project.git("add", "-A")
        project.git("commit", "--amend", "--no-edit")
        if request.param == "elsewhere":  # a clone does not know the commit's first form
            project.git("reflog", "expire", "--expire=now", "--all")

    return run


def test_amended_keys_notes_and_pages_stay(project, amend):
    project.offline(observation(1, "Billing is slow"))
    project.write(BILLING, project.read(BILLING) + "\nOld note.\n")
    project.write("wiki/topics/private.md", page_text("Private", "A secret.", type="topic"))
    project.commit()
    project.offline(observation(2, "Billing is exact"))
    project.edit(BILLING, "related: []", "related: []\nowner: alice")
    project.edit(BILLING, "Old note.", "New note.\n\n## To do")
    project.write(MINE, mine := page_text("Mine", type="topic"))
    project.git("rm", "wiki/topics/private.md")
    amend()
    project.run("undo")
    text = project.read(BILLING)
    assert all(words in text for words in ("owner: alice", "New note.", "## To do"))
    assert "Old note." not in text
    assert project.claims("entities/billing.md") == ["Billing is slow"]
    assert (list(project.files("wiki/topics")), project.read(MINE)) == (["mine.md"], mine)


def test_a_key_amended_into_a_new_page_stays(project, amend):
    project.offline(observation(1))
    project.edit(BILLING, "related: []", "related: []\nowner: alice")
    amend()
    project.run("undo")
    assert "owner: alice" in project.read(BILLING)
    assert project.claims("entities/billing.md") == []


def test_a_paragraph_amended_into_a_move_goes_back_with_the_page(project, amend):
    project.offline(observation(1))
    before = project.read(BILLING)
    project.run("mv", "billing", "invoicing")
    project.write(INVOICING, project.read(INVOICING) + "\nMine.\n")
    amend()
    project.run("undo")
    assert project.read(BILLING) == before.replace("by: memwiki", "by: mixed") + "\nMine.\n"
    assert not (project.root / INVOICING).exists()


def test_a_page_edited_after_a_move_goes_back_as_one_page(project):
    project.offline(observation(1))
    before = project.read(BILLING)
    project.run("mv", "billing", "invoicing")
    project.write(INVOICING, project.read(INVOICING) + "\nMine.\n")
    project.commit()
    project.run("undo")
    assert project.read(BILLING) == before.replace("by: memwiki", "by: mixed") + "\nMine.\n"
    assert not (project.root / INVOICING).exists()
    assert (project.errors(), project.status()) == ([], [])


def test_a_move_is_not_undone_onto_a_new_page(project):
    project.offline(observation(1))
    project.run("mv", "billing", "invoicing")
    project.write(BILLING, page_text("Billing", "Mine."))
    project.commit()
    before = project.files()
    assert "cannot move back" in project.run("undo", code=1).err
    assert project.files() == before


def test_a_merge_is_undone_with_both_pages_text(project):
    project.offline(observation(1))
    project.write(MINE, page_text("Mine", "My words.", type="topic", owner="alice"))
    project.commit()
    before = project.read(BILLING), project.read(MINE)
    project.run("mv", "mine", "billing", "--merge")
    project.run("undo")
    assert (project.read(BILLING), project.read(MINE)) == before


def test_a_reworded_claim_keeps_its_evidence(project):
    row = observation(1, "Billing is slow", "Billing is exact")
    project.offline(row)
    project.edit(BILLING, "is exact", "is exact, I checked")
    project.commit()
    project.run("undo")
    (claim,) = project.run("show", "billing", "--why", "--json").json()["claims"]
    assert "Billing is exact" in project.read(f"wiki/{claim['evidence'][0]['session']}")
    assert "dead_citation" not in str(project.findings())
    project.offline(row, flags=["--redo"])
    assert set(project.claims("entities/billing.md")) == {
        "Billing is slow",
        "Billing is exact, I checked",
    }
    assert project.text("wiki/sessions").count("Billing is slow") == 1


def test_a_claim_is_taken_off_a_page_that_was_renamed_by_hand(project):
    project.offline(observation(1, "Billing is slow"))
    project.offline(observation(2, "Billing is wrong"))
    project.git("mv", BILLING, INVOICING)
    project.commit()
    project.run("undo")
    assert project.claims("entities/invoicing.md") == ["Billing is slow"]
    assert "dead_citation" not in str(project.findings())


def test_a_link_that_undo_breaks_is_named(project):
    project.offline(observation(1))
    project.write(MINE, page_text("Mine", "See [[entities/billing]].", type="topic"))
    project.commit()
    assert "topics/mine.md links to entities/billing" in project.run("undo").err


def test_merged_claims_get_their_own_evidence_back(project):
    def evidence():
        claims = project.run("show", "billing", "--why", "--json").json()["claims"]
        return [[source["title"] for source in claim["evidence"]] for claim in claims]

    project.offline(observation(1, "The invoice is monthly"), observation(2, "Invoice is monthly"))
    before = evidence()
    project.run("consolidate")
    assert evidence() != before
    project.run("undo")
    assert evidence() == before
