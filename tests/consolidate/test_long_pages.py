import json
import re

import pytest

from tests.project import DAY, MARCH, observation
from tests.scripted import claim, shown_as

BILLING = "entities/billing.md"


def fill(project, model, count):
    def row(n):
        subject = ("refunds", "taxes")[n % 2]
        facts = (f"Billing of {subject} follows rule {n}{m}" for m in range(10))
        return observation(n, *facts, files_modified=json.dumps([f"src/billing/{subject}.py"]))

    def every_fact(prompt):
        found = re.findall(r"(?ms)^\[(o\d+)\](.*?)^Files", prompt)
        return {
            "claims": [
                claim(f, evidence=o) for o, text in found for f in re.findall(r"(?m)^- (.*)", text)
            ]
        }

    model.reply = every_fact
    project.ingest(*map(row, range(count // 10)))


def test_without_a_model_a_full_page_is_split_by_its_claims_files(project, model):
    fill(project, model, 160)
    project.run("consolidate", "--provider", "offline")
    assert [len(project.claims(f"entities/{name}.md")) for name in ("refunds", "taxes")] == [80, 80]
    assert not project.findings()
    assert "Nothing" in project.run("consolidate", "--provider", "offline").out


def test_a_model_splits_a_long_page_by_subject(project, model):
    fill(project, model, 40)

    def split(prompt):
        ids = re.findall(r"\[(c\d+)\] Billing of (\w+)", prompt)
        titles = {"refunds": "Refunds", "taxes": "Billing, part 2"}
        return {
            "subjects": [
                {"title": t, "claims": [c for c, of in ids if of == s]} for s, t in titles.items()
            ]
        }

    model.reply = split
    project.run("consolidate")
    assert [len(project.claims(path)) for path in (BILLING, "entities/refunds.md")] == [20, 20]
    assert not project.findings()


def test_a_contradiction_is_settled_by_the_dates_that_the_model_is_shown(project, model):
    old, new = "Billing listens on port 80", "The port of billing is 81"
    project.offline(observation(2, new), observation(1, old))
    model.reply = lambda prompt: {
        "contradictions": [[shown_as(prompt, new), shown_as(prompt, old)]]
    }
    project.run("consolidate")
    assert f"{old} (2026-03-02" in model.prompts[0]
    assert project.claims(BILLING) == [new]
    assert f"replaced: {old}" in project.run("show", "billing", "--why").out


@pytest.mark.parametrize(("kind", "status"), [("bugfix", "active"), ("discovery", "archived")])
def test_a_page_whose_gotchas_still_hold_does_not_fade(project, kind, status):
    project.offline(observation(1, type=kind, created_at_epoch=MARCH - 900 * DAY))
    project.offline(observation(2, title="Mail", files_modified='["src/mail/a.py"]'))
    project.run("consolidate", "--provider", "offline")
    assert project.page(BILLING).head.word("status") == status
