import pytest

from tests.project import observation, page_text

BILLING, PAYMENTS = "wiki/entities/billing.md", "wiki/entities/payments.md"
BLOCK = "<!-- human:start -->\n## Mine\n\n  Ask  ops.\n<!-- human:end -->\n"


@pytest.fixture
def wiki(project):
    project.offline(observation(1, "Billing is monthly"))
    project.write(
        BILLING,
        f"{project.read(BILLING)}\n{BLOCK}\n```sh\nmake\n```\n\nSee [code](../../src/a.py).\n",
    )
    project.write(
        PAYMENTS, page_text("Payments", "Takes money for [[billing]] and [b](billing.md).")
    )
    project.commit()
    return project


@pytest.mark.parametrize(
    ("name", "path", "title"),
    [
        ("Invoice run", "entities/invoice-run.md", "Invoice run"),
        ("invoicing", "entities/invoicing.md", "invoicing"),
        ("topics/money/invoicing.md", "topics/money/invoicing.md", "invoicing"),
    ],
)
def test_a_rename_keeps_claims_text_links_and_the_old_name(wiki, name, path, title):
    assert "Committed" in wiki.run("mv", "billing", name).out
    page = wiki.page(path)
    assert (page.title, page.head.items("aliases")) == (title, ["billing"])
    assert BLOCK in page.render()
    assert f"({'../' * (path.count('/') + 1)}src/a.py)" in page.render()
    assert all(block.machine_claim for block, _ in page.claims())
    assert f"({path})" in wiki.read("wiki/index.md")
    assert not (wiki.root / BILLING).exists()
    assert [rule for *_, rule in wiki.findings()] == ["orphan"]  # nothing links to Payments
    assert wiki.status() == []
    wiki.offline(observation(2))
    assert len(wiki.claims(path)) == 2


def test_a_merge_keeps_everything_and_leaves_a_redirect(wiki):
    wiki.run("mv", "billing", "Payments", "--merge")
    text = wiki.read(PAYMENTS)
    assert all(
        part in text for part in (BLOCK, "Takes money for [[payments|billing]]", "is monthly")
    )
    assert wiki.page("entities/billing.md").redirect == "entities/payments"
    assert "is monthly" not in wiki.read(BILLING)
    assert "billing.md" not in wiki.read("wiki/index.md")
    assert wiki.findings() == wiki.status() == []
    wiki.offline(observation(2))
    assert "rule 2" in wiki.read(PAYMENTS)


@pytest.mark.parametrize("flags", [["invoicing"], ["payments", "--merge"]])
def test_a_teammates_pending_edit_still_merges(wiki, tmp_path, flags):
    teammate = wiki.clone(tmp_path / "teammate")
    teammate.edit(BILLING, "See [code]", "```sh\nmake new\n```\n\nDo see [code]")
    teammate.offline(observation(2))
    teammate.commit()
    wiki.run("mv", "billing", *flags)
    teammate.git("pull", "--no-rebase")
    if "--merge" in flags:
        assert "unmerged_redirect" in str(teammate.findings())
        teammate.run("mv", "entities/billing", *flags)
    text = teammate.read(f"wiki/entities/{flags[0]}.md")
    assert [
        text.count(part) for part in ("Do see", "applies rule 2", "```sh\nmake new\n```", BLOCK)
    ] == [1] * 4
    assert teammate.errors() == []


def test_uncommitted_edits_are_moved_but_not_committed(wiki):
    wiki.edit(BILLING, "Ask  ops.", "Draft.")
    head = wiki.head()
    assert "Left for you" in wiki.run("mv", "billing", "invoicing").err
    assert "Draft." in wiki.read("wiki/entities/invoicing.md")
    assert wiki.head() == head


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["biling", "x"], "Did you mean entities/billing.md"),
        (["billing", "Payments"], "--merge"),
        (["billing", "../../out"], "inside the wiki"),
        (["billing", "sessions/x"], "evidence"),
        (["billing", "billing", "--merge"], "itself"),
        (["billing", "nowhere", "--merge"], "No page"),
    ],
)
def test_a_move_that_cannot_be_made_changes_nothing(wiki, arguments, cause):
    assert cause in wiki.run("mv", *arguments, code=1).err
    assert wiki.status() == []
