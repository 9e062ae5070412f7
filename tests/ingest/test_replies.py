"""`ingest --prompt` and `--reply`, and how much of a flawed reply is kept."""

import json
import subprocess

import pytest

from tests.conversations import claude_lines
from tests.project import MEMWIKI, observation, page_text
from tests.scripted import claim, first_facts, shown_as

BILLING, FACT = "entities/billing.md", "Billing applies rule 1 to invoices"


def ask(project, *rows):
    return project.ingest(*rows, flags=["--prompt"]).out


def answer(project, reply, code=0):
    file = project.write("../reply.json", reply if isinstance(reply, str) else json.dumps(reply))
    return project.run("ingest", "--reply", file, code=code)


def test_any_model_can_answer_batch_after_batch_with_no_key(project):
    rows, before = [observation(n) for n in range(25)], project.files()
    prompt = ask(project, *rows)
    assert prompt.startswith("You edit a software project's wiki") and project.files() == before
    assert "Ingested 20" in answer(project, first_facts(prompt)).out
    reply = json.dumps(first_facts(ask(project, *rows))).encode("utf-16")
    command = [*MEMWIKI, "ingest", "--reply", "-", "--model", "mine"]
    subprocess.run(command, input=reply, cwd=project.root, check=True, capture_output=True)
    assert len(project.claims(BILLING)) == 25 and not project.status()
    assert {entry["editor"] for entry in project.ledger()} == {"reply", "mine"}
    assert ask(project, *rows) == ""


def test_a_reply_goes_through_the_same_checks_and_an_unreadable_one_changes_nothing(project):
    assert "No prompt is waiting" in answer(project, {}, code=1).err
    ask(project, observation(1))
    assert "The prompt still waits" in answer(project, "Sorry, no.", code=1).err
    assert (
        "“Kafka” is not in its evidence"
        in answer(project, {"claims": [claim("Billing uses Kafka")]}).out
    )


@pytest.mark.parametrize("meanwhile", ["ingested", "edited", "asked again", "answered"])
def test_a_reply_to_a_prompt_that_is_out_of_date_is_refused(project, meanwhile):
    project.offline(observation(0))
    prompt = ask(project, observation(1))
    reply = first_facts(prompt)
    if meanwhile == "ingested":
        project.offline(observation(1))
    elif meanwhile == "edited":
        project.edit(f"wiki/{BILLING}", "rule 0 to", "no rule to")
    elif meanwhile == "asked again":
        reply["prompt"] = prompt.partition('"prompt": "')[2][:8]
        ask(project, observation(2, FACT))
    else:
        answer(project, reply)
        ask(project, observation(2, FACT))
    before = project.files()
    assert "out of date" in answer(project, reply, code=1).err
    assert project.files() == before


def test_a_session_may_go_on_while_its_prompt_is_answered(project):
    steps = [
        ("user", "Look at billing"),
        ("assistant", f"{FACT}."),
        ("assistant", "More is said later."),
    ]
    file = project.write("../t.jsonl", "".join(claude_lines(project.root, steps[:2])))
    project.run("ingest", "--from", file, "--prompt")
    file.write_text("".join(claude_lines(project.root, steps)))
    answer(project, {"claims": [claim(FACT)]})
    rest = project.run("ingest", "--from", file, "--prompt").out.partition("[o1]")[2]
    assert project.claims(BILLING) == [FACT] and "said later" in rest and FACT not in rest


@pytest.mark.parametrize(
    "flawed", [claim("x", op="delete"), {"op": "add", "text": "x"}, claim({"a": 1}), "x", None]
)
def test_a_flaw_loses_only_itself_and_is_reported(project, model, flawed):
    model.replies({"claims": [flawed, claim(FACT)]})
    assert "does not fit the schema at claims.0" in project.ingest(observation(1)).out
    assert (project.claims(BILLING), len(model.prompts)) == ([FACT], 1)


@pytest.mark.parametrize(
    "reply",
    [
        {"claims": [claim(FACT, op=" Add")], "sessions": None, "pages": None},
        {"claims": claim(FACT) | {"evidence": "o2, o1", "claim": None}},
        {"claims": [claim(FACT) | {"evidence": 1}]},
        f'Here:\n```json\n{{"claims": [{json.dumps(claim(FACT))},], // done\n}}\n```',
    ],
)
def test_what_is_plainly_meant_is_read(project, model, reply):
    model.replies(reply)
    assert "Refused 0" in project.ingest(observation(1), observation(2)).out
    assert project.claims(BILLING) == [FACT]


def test_a_supersession_on_one_page_stands_with_a_bare_number_and_no_page(project, model):
    old, new = "`publish.yaml` publishes on a tag", "Releases are published only by release.yaml"
    project.ingest(observation(1, old))
    model.reply = lambda p: {
        "claims": [
            {"op": "supersede", "evidence": "o1", "claim": shown_as(p, old)[1:], "text": new}
        ]
    }
    project.ingest(observation(2, new))
    assert [(b.section[0], c.struck) for b, c in project.page(BILLING).claims()] == [
        ("How it works", False),
        ("Superseded", True),
    ]


def test_across_pages_the_subject_must_be_the_same(project, model):
    old, new = "Failed jobs are retried twice", "Failed payments are retried never"
    project.ingest(observation(1, old))
    model.reply = lambda p: {
        "claims": [claim(new, "supersede", "Payments", claim=shown_as(p, old))]
    }
    assert "about something else" in project.ingest(observation(2, new)).out
    assert project.claims(BILLING) == [old]


def test_a_name_from_another_observation_cites_that_one_and_lost_aliases_are_named(project, model):
    project.write("wiki/entities/mail.md", page_text("Mail"))
    page = {"title": "Billing", "evidence": ["o1"], "aliases": ["Mail", "Zebra"]}
    model.replies({"pages": [page], "claims": [claim("Billing applies rule 1 through Kafka")]})
    report = project.ingest(
        observation(1, f"{FACT} and mail"), observation(2, "It uses Kafka"), flags=["--json"]
    ).json()
    assert [len(c.citations) for _, c in project.page(BILLING).claims()] == [2]
    assert ["Zebra" in report["refusals"][0], "Mail" in report["refusals"][1]] == [True, True]


def test_a_whole_page_is_shown_while_it_fits_and_narrative_only_where_it_is_news(project, model):
    facts = [
        f"Invoices of kind {n} carry a stamp of their own colour and weight" for n in range(150)
    ]
    project.offline(observation(1, *facts[:75]), observation(2, *facts[75:]))
    narrative = (
        "Billing applies rule 3 to the invoices. Auditors demanded it after last year's fraud."
    )
    project.ingest(observation(3, narrative=narrative))
    assert all(fact in model.prompts[0] for fact in facts)
    assert "Account: Auditors demanded it" in model.prompts[0]


def test_retiring_a_claim_spares_a_lead_that_only_shares_a_name(project, model):
    lead, task = "Billing charges customers through Stripe.", "Stripe webhooks have no tests"
    page = {"title": "Billing", "evidence": ["o1"], "lead": lead}
    model.replies({"pages": [page], "claims": [claim(task, heading="Open")]})
    project.ingest(observation(1, lead, task))
    model.reply = lambda p: {"claims": [claim(op="retire", claim=shown_as(p, task))]}
    project.ingest(observation(2, "Webhooks have tests now"))
    assert lead in project.read(f"wiki/{BILLING}") and project.claims(BILLING) == []


def test_the_outcome_of_a_session_that_goes_on_may_keep_what_it_said_so_far(project):
    def tell(row, outcome):
        ask(project, row | {"memory_session_id": "one"})
        return answer(project, {"sessions": [{"session": "s1", "outcome": outcome}]}).out

    tell(observation(1, "Opened PR 246 for billing"), "Opened PR 246.")
    assert "Refused 0" in tell(observation(2, "Opened PR 248"), "Opened PRs 246 and 248.")
    assert "“250” is not in its evidence" in tell(observation(3), "Opened PRs 246, 248 and 250.")
