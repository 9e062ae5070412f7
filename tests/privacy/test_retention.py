from tests.conversations import FIX, claude_lines
from tests.privacy.test_routes import ingested
from tests.project import observation
from tests.scripted import claim
from tests.wiki.test_stored_formats import SECOND, restore

PROMPT = "My landlord is away, so fix the rounding of invoices today."
STEPS = [("user", PROMPT), ("assistant", f"{FIX}\n\nThe weather in Lyon is a separate matter.")]


def test_with_no_retention_a_session_keeps_only_what_claims_cite(project, model):
    project.configure("wiki/memwiki.json", retentionDays=0)
    model.reply = lambda _: {"claims": [claim(FIX)]}
    ingested(project, claude_lines(project.root, STEPS))
    model.reply = lambda _: {"claims": [claim("Billing rounds refunds up")]}
    facts = "Billing rounds refunds up", "Lyon has rain"
    summary = {**observation(2), "request": PROMPT, "learned": "Lyon is far", "title": None}
    project.ingest(observation(1, *facts, narrative="Lyon again."), summary)
    sessions = project.text("wiki/sessions")
    assert "round half to even" in sessions and facts[0] in sessions
    assert "landlord" not in project.text() and "Lyon" not in project.text()
    assert project.errors() == []


def test_consolidate_thins_the_pages_that_exist(project):
    restore(project, SECOND)
    assert "landlord" in project.text()
    project.configure("wiki/memwiki.json", retentionDays=0)
    project.configure(provider="offline")
    project.run("consolidate")
    assert "landlord" not in project.text() and "round half" in project.text("wiki/sessions")


def test_the_first_ingest_says_once_what_is_committed(project):
    said = ["`retentionDays`" in project.offline(observation(n)).err for n in (1, 2)]
    assert said == [True, False]


def test_after_an_unattended_run_the_next_brief_tells_it(project):
    project.configure(provider="offline", sources=[str(project.dump(observation(1)))])
    project.poll()
    project.run("status", code=None)
    assert ["`retentionDays`" in project.run("context").out for _ in "12"] == [True, False]
