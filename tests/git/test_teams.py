"""Two clones, real git and the real merge driver."""

import re

import pytest

from memwiki.wiki.claims import Claim
from memwiki.wiki.merge.three_way import merge_page
from tests.project import observation, page_text
from tests.scripted import claim, shown_as

BILLING = "wiki/entities/billing.md"


@pytest.fixture
def teammate(project, tmp_path):
    project.offline(observation(1, "Billing listens on port 80"))
    project.write(BILLING, project.read(BILLING) + "\nA line by hand.\n\nAnother line.\n")
    project.commit()
    return project.clone(tmp_path / "teammate")


@pytest.fixture(params=["--no-rebase", "--rebase"])
def pull(request, teammate):
    return lambda check=True: teammate.git("pull", request.param, check=check)


def assert_whole(project, observations):
    assert project.findings() == project.status() == []
    assert len({entry["key"] for entry in project.ledger()}) == observations
    ids = [
        c.id
        for path in project.files()
        if path.endswith(".md")
        for _, c in project.page(path).claims()
    ]
    assert len(ids) == len(set(ids))


def test_ingests_into_the_same_pages_merge_with_nothing_lost(project, teammate, pull):
    rows = [observation(n) for n in range(2, 6)]
    project.offline(rows[0])
    project.offline(rows[2])
    teammate.offline(rows[1])
    teammate.offline(rows[3])
    pull()
    assert_whole(teammate, 5)
    assert sorted(teammate.claims("entities/billing.md"))[:4] == [
        f"Billing applies rule {n} to invoices" for n in range(2, 6)
    ]
    for file in ("wiki/index.md", "wiki/log.md"):
        assert teammate.read(file).count("(sessions/") == 5
    assert "Nothing new" in teammate.offline(*rows).out


def test_both_create_the_same_page(project, teammate, pull):
    for number, side in ((2, project), (3, teammate)):
        facts = "Search is fuzzy", f"Search has {number} shards"
        side.offline(
            observation(number, *facts, title="Search", files_modified='["src/search/a.py"]')
        )
    smaller = project.page("entities/search.md").head.text("id")
    pull()
    assert_whole(teammate, 3)
    assert len(teammate.claims("entities/search.md")) == 3
    assert teammate.page("entities/search.md").head.text("id") == smaller
    assert teammate.read("wiki/entities/search.md").count("Search is fuzzy") == 1
    assert teammate.read("wiki/entities/shop.md").count("[[entities/search|") == 1


def test_both_ingest_the_same_observation(project, teammate, pull):
    project.offline(observation(2), observation(3))
    teammate.offline(observation(2))
    pull()
    assert_whole(teammate, 3)


def test_both_supersede_the_same_claim(project, model, teammate, pull):
    model.serve(teammate)
    new = "Billing listens on port 81"
    model.reply = lambda p: {
        "claims": [claim(new, "supersede", claim=shown_as(p, "Billing listens"))]
    }
    project.ingest(observation(2, new))
    teammate.ingest(observation(3, new))
    pull()
    assert_whole(teammate, 3)
    assert teammate.claims("entities/billing.md") == [new]
    assert teammate.claims("entities/billing.md", struck=True) == ["~~Billing listens on port 80~~"]
    assert len(model.requests) == 2


def test_a_persons_edit_beats_a_machines_supersession(project, model, teammate, pull):
    new = "Billing listens on port 81"
    model.reply = lambda p: {
        "claims": [claim(new, "supersede", claim=shown_as(p, "Billing listens"))]
    }
    project.ingest(observation(2, new))
    teammate.edit(BILLING, "port 80", "port 80 (for ever)")
    teammate.commit()
    pull()
    assert teammate.claims("entities/billing.md") == ["Billing listens on port 80 (for ever)", new]


def test_only_two_people_on_one_line_conflict(project, teammate, pull):
    for number, side in ((2, project), (3, teammate)):
        side.edit(BILLING, "A line by hand.", f"Line {number}.")
        side.offline(observation(number))
        side.commit()
    pull(check=False)
    text = teammate.read(BILLING)
    assert f"UU {BILLING}" in teammate.status()
    assert text.count("<<<<<<<") == 1
    conflict = text[text.index("<<<<<<<") : text.index(">>>>>>>")].splitlines()
    assert sorted(conflict[1:]) == ["=======", "Line 2.", "Line 3."]


def test_two_people_who_create_one_page_with_two_titles_conflict(project, teammate, pull):
    for title, side in (("Notes", project), ("News", teammate)):
        side.write("wiki/topics/n.md", page_text(title, f"By {title}.", type="topic", slug="n"))
        side.commit()
    pull(check=False)
    assert all(
        part in teammate.read("wiki/topics/n.md") for part in ("<<<<<<<", "# Notes", "# News")
    )


def test_a_driver_that_cannot_start_still_leaves_markers(project, teammate):
    driver = teammate.git("config", "merge.memwiki.driver")
    teammate.git("config", "merge.memwiki.driver", f"/moved/away{driver}")
    project.offline(observation(2))
    teammate.offline(observation(3))
    teammate.git("pull", "--no-rebase", check=False)
    assert all(part in teammate.read(BILLING) for part in ("<<<<<<<", "rule 2", "rule 3"))


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_lint_fix_resolves_a_merge_that_ran_no_driver(project, model, teammate, style):
    teammate.git("config", "--remove-section", "merge.memwiki")
    teammate.git("config", "merge.conflictStyle", style)
    new = "Billing listens on port 81"
    model.reply = lambda p: {
        "claims": [claim(new, "supersede", claim=shown_as(p, "Billing listens"))]
    }
    project.ingest(observation(2, new))
    teammate.offline(observation(3))
    teammate.git("pull", "--no-rebase", check=False)
    assert "conflict_markers" in str(teammate.errors())
    teammate.run("lint", "--fix")
    teammate.commit()
    assert_whole(teammate, 3)
    assert sorted(teammate.claims("entities/billing.md")) == [
        "Billing applies rule 3 to invoices",
        new,
    ]
    assert teammate.read(BILLING).count("A line by hand.") == 1
    assert teammate.read("wiki/index.md").count("(sessions/") == 3


def section(number):
    return f"## Part {number}\n\n{Claim(f'{number:012}', f'Fact {number}').render()}\n"


def merged_parts(*sides):
    pages = (page_text("Billing", "\n".join(parts)).encode() for parts in sides)
    data, conflicted = merge_page("entities/billing.md", *pages)
    assert not conflicted
    return data.decode()


def test_sections_that_moved_neither_conflict_nor_bring_a_claim_back():
    a, b, c, d = map(section, (1, 2, 3, 4))
    text = merged_parts([a, b, c, d], [a, d, c, b], [a, c, "## Part 4\n", b])
    assert [text.count(f"Fact {n}") for n in (1, 2, 3, 4)] == [1, 1, 1, 0]
    assert text.count("## Part 2") == 1


def test_a_paragraph_that_both_sides_have_stands_once():
    a, b, c = map(section, (1, 2, 3))
    text = merged_parts([a], [a, b, "By hand.\n"], [a, "Mine.\n", c, b, "By hand.\n", section(4)])
    assert [text.count(words) for words in ("By hand.", "Mine.", "## Part 2")] == [1, 1, 1]


def test_a_line_stays_under_a_claim_that_both_sides_added(project):
    project.offline(observation(1))
    base = project.read(BILLING) + "\n"
    project.offline(observation(2), observation(3))
    second, third = re.findall(r"- Billing applies rule [23].*\n", project.read(BILLING))
    bare = f"{base}## Members\n\n{second}\n"
    later = re.sub(r'updated_at: "\d+', 'updated_at: "2030', base)
    noted = f"{later}## Members\n\n{second}  - Only on Mondays.\n\n## Guests\n\n{third}\n"
    merged = merge_page("entities/billing.md", *(side.encode() for side in (base, bare, noted)))
    assert merged.data.decode().partition("\n# ")[2].split() == noted.partition("\n# ")[2].split()
