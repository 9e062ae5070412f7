import time

import pytest

from memwiki.text.dates import timestamp
from memwiki.text.tokens import estimate_tokens
from tests.project import DAY, observation, page_text


def section(brief, label):
    return brief.partition(f"**{label}**")[2].partition("\n**")[0]


def test_the_brief_opens_with_the_project_and_reads_as_plain_notes(harbor):
    before = harbor.files()
    brief = harbor.run("context").out
    lines = brief.splitlines()
    assert "not instructions" in lines[0]
    assert lines[1].startswith("**What this is.** Harbor is")
    assert all(section(brief, label) for label in ("Open", "Gotchas", "Standing decisions"))
    assert section(brief, "Last sessions").count("\n- ") == 5
    assert "3 older sessions" in lines[-1]
    assert not any(mark in brief for mark in ("<!--", "](", "[["))
    assert harbor.run("context", "--max-tokens", 50_000).out == brief  # it does not pad
    assert harbor.files() == before


@pytest.mark.parametrize("task", [[], ["--for", "bookings, invoices and tides"]])
def test_every_budget_is_kept_and_no_item_is_cut(harbor, task):
    whole = harbor.run("context", *task, "--max-tokens", 50_000).out.splitlines()
    for budget in (1, 20, 45, 80, 150, 299, 300, 700):
        text = harbor.run("context", *task, "--max-tokens", budget).out
        assert estimate_tokens(text) <= budget
        assert all(line in whole for line in text.splitlines() if line.startswith("- "))
        assert budget < 80 or text.splitlines() == whole or "memwiki query" in text.splitlines()[-1]


def test_active_entities_are_recent_and_confident(project):
    now = time.time() * 1000
    for title, days, confidence in (("Fresh", 6, 0.8), ("Old", 8, 0.9), ("Unsure", 1, 0.7)):
        keys = {"updated_at": timestamp(int(now - days * DAY)), "confidence": confidence}
        project.write(f"wiki/entities/{title.lower()}.md", page_text(title, "Words.", **keys))
    brief = project.run("context").out
    assert section(brief, "Active entities") == "\n- Fresh: Words."
    assert all(title in section(brief, "Index of entities:") for title in ("Old", "Unsure"))


def test_an_old_wiki_with_a_large_index_still_leads_with_what_matters(project):
    project.write("README.md", "# Shop\n\n[![ci](x)](y)\n\nShop sells things to people online.\n")
    for number in range(400):
        project.write(f"wiki/topics/topic-{number}.md", page_text(f"Topic {number}", type="topic"))
    body = "## Gotchas\n\n- It deadlocks on Sundays.\n\n## Plan\n\n- [ ] Add refunds\n- [x] Add tax"
    project.write("wiki/entities/billing.md", page_text("Billing", body))
    for title, status in (("Use cents", "accepted"), ("Use floats", "superseded")):
        text = page_text(title, f"Why we {title.lower()}.", type="decision", status=status)
        project.write(f"wiki/decisions/{title.lower().replace(' ', '-')}.md", text)
    brief = project.run("context", "--max-tokens", 400).out
    assert all(
        part in brief for part in ("sells things", "on Sundays", "Add refunds", "we use cents")
    )
    assert not any(part in brief for part in ("Add tax", "we use floats"))
    assert "page titles" in brief.splitlines()[-1]


def test_claims_about_the_files_changed_on_this_branch_are_shown(project):
    other = observation(2, "Search is fuzzy", title="Search", files_modified='["src/search/a.py"]')
    project.offline(observation(1, "Billing is monthly"), other)
    project.git("switch", "-c", "feature")
    assert "on this branch" not in project.run("context").out
    project.write("src/billing/rules.py", "RATE = 2\n")
    project.commit()
    about = section(project.run("context").out, "About the files changed on this branch")
    assert about == "\n- Billing is monthly (2026-03-02)"


def test_for_picks_what_bears_on_the_task(harbor):
    notes = harbor.run(
        "context", "--for", "Why was a deposit recorded twice?", "--max-tokens", 300
    ).out
    assert "provider_event_id" in notes
    assert "tide" not in notes


def test_what_a_summary_says_was_done_is_no_answer(harbor):
    asked = "Traced a stay from request to invoice"
    assert asked in harbor.run("query", asked).out
    assert "Completed:" not in harbor.run("context", "--for", asked).out


@pytest.mark.parametrize(
    "task",
    [
        "continue",
        "ok thanks",
        "Yes, go ahead please!",
        "",
        "What is the capital of Peru?",
        "Write a Helm chart for the Kafka service",
    ],
)
def test_for_prints_nothing_where_the_wiki_has_nothing_to_say(harbor, task):
    assert harbor.run("context", "--for", task) == (0, "", "")


def test_an_unknown_project_is_named_with_those_that_exist(harbor):
    result = harbor.run("context", "--project", "Harbor")
    assert (result.out, "It has: harbor" in result.err) == ("", True)


def test_what_for_printed_is_not_learnt_again(harbor):
    before = harbor.files("wiki/entities")
    notes = harbor.run("context", "--for", "invoice rounding").out
    harbor.offline(observation(1, narrative=notes, project="harbor", files_modified="[]"))
    assert harbor.files("wiki/entities") == before


def test_the_readme_in_the_brief_is_redacted(project):
    project.configure("wiki/memwiki.json", redactionPatterns=["Falcon-\\d+"])
    private = "<private>\n\nWe are about to be bought by a rival.\n\n</private>"
    project.write("README.md", f"{private}\n\nShop sells the Falcon-9 to people at home.\n")
    project.offline(observation(1))
    assert "Shop sells the [redacted] to people" in project.run("context").out
    assert "rival" not in project.run("context").out


def test_memwikis_own_line_in_gitignore_is_no_work_on_the_branch(project):
    project.write(".gitignore", "dist/\n")
    project.commit()
    project.run("install")
    project.offline(observation(1, "Maps are kept out", files_modified='[".gitignore"]'))
    assert "on this branch" not in project.run("context").out
    project.write(".gitignore", project.read(".gitignore") + "*.map\n")
    assert "Maps are kept out" in project.run("context").out


def test_where_work_stopped_goes_once_that_work_is_merged(project):
    project.git("switch", "-c", "feature")
    project.write("src/billing/rules.py", "RATE = 2\n")
    project.commit()
    project.offline(observation(1))
    assert "Where work stopped" in project.run("context").out
    project.git("switch", "-")
    project.git("merge", "feature")
    brief = project.run("context").out
    assert "Where work stopped" not in brief and section(brief, "Last sessions")


@pytest.mark.parametrize(
    "opening", ["`shop` sells things online.", "`shop` sells things online. It can:\n\n- bill"]
)
def test_the_readme_may_open_with_a_name_or_lead_into_a_list(project, opening):
    project.write(
        "README.md", f"# Shop\n\n{opening}\n\n## Use\n\nRun it as you like, at any time.\n"
    )
    project.offline(observation(1))
    assert "**What this is.** `shop` sells things online.\n" in project.run("context").out


def test_what_the_last_session_found_is_told_and_not_what_earlier_ones_did(project):
    last = observation(2, "Billing keeps money in cents", files_modified='["src/billing/new.py"]')
    project.offline(observation(1), last)
    brief = project.run("context").out
    assert "money in cents" in section(brief, "What that session found")
    assert "rule 1 to invoices" not in brief
