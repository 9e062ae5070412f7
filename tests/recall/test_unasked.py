"""The brief and the prompt hook tell only what was judged, and use their room."""

import pytest

from tests.project import observation, page_text
from tests.recall.test_context import section
from tests.scripted import claim, filing


@pytest.fixture
def hook(project):
    project.run("install", "--hooks")
    return lambda prompt: project.fire("UserPromptSubmit", prompt=prompt)


def test_no_section_has_a_fixed_count(project):
    body = "".join(
        f"## {heading}\n\n" + "".join(f"- Mind the {heading[:4]} of lane {n}.\n" for n in range(50))
        for heading in ("Rules", "Gotchas", "Open")
    )
    project.write("wiki/entities/billing.md", page_text("Billing", body))
    usual, large = (project.run("context", "--max-tokens", n).out for n in (1500, 4000))
    assert usual.count("the Rule of") == 50 and 8 < usual.count("the Gotc of") < 50
    assert large.count("the Gotc of") == large.count("the Open of") == 50
    assert "gotchas" in usual.splitlines()[-1] and "gotcha" not in large.splitlines()[-1]


def test_a_trap_that_recurs_leads_and_each_has_its_date(project, model):
    old, new = "The mailer drops attachments", "The ledger locks on Sundays"
    for number, fact in enumerate((old, old, new), 1):
        model.replies({"claims": [claim(fact, page="shop", heading="Gotchas")]})
        project.ingest(observation(number, fact))
    gotchas = section(project.run("context").out, "Gotchas")
    assert gotchas == f"\n- {old} (2026-03-03)\n- {new} (2026-03-04)"


def test_with_no_model_where_work_stopped_is_the_branch_its_files_and_commits(project, agent):
    project.git("switch", "-c", "fix/rounding")
    for subject, author in (("Turn checks off", "A <a@example.invalid>"), ("Round to even", "")):
        project.write("src/billing/rules.py", f"# {subject}\n")
        project.git("commit", "-am", subject, *(["--author", author] if author else []))
    agent.talk("Mend the rounding", ("assistant", "That's exactly what I implemented."))
    agent.capture()
    assert section(project.run("context").out, "Where work stopped.").splitlines()[0] == (
        " The branch `fix/rounding` has work on `src/billing/rules.py`."
        " It is 2 commits ahead, with “Round to even”."
    )


@pytest.mark.parametrize("event", ["SessionStart", "SubagentStart"])
def test_an_exported_rule_is_told_all_the_same(project, hook, event):
    project.write("wiki/entities/shop.md", page_text("shop", "## Rules\n\n- Never use floats."))
    project.run("export", "--rules", "AGENTS.md")
    assert "Never use floats." in project.fire(event)


@pytest.mark.parametrize(
    ("prompt", "speaks"),
    [
        ("retry_policy.py", True),
        (
            "Please tidy up @src/jobs/retry_policy.py a little, and then tell me what you think",
            True,
        ),
        ("look at src/billing/rules.py", True),
        ("retry_policy.pyc", False),
        ("preretry_policy.py", False),
        ("Please tidy up vendor/retry_policy.py a little, and then tell me what you think", False),
    ],
)
def test_the_hook_answers_a_files_exact_name(project, hook, prompt, speaks):
    fact = "The wait in `src/jobs/retry_policy.py` doubles, because the gateway bans a hasty caller"
    project.offline(observation(1, fact))
    assert ("gateway bans" in hook(prompt)) == speaks


@pytest.mark.parametrize(
    "wrapped",
    [
        "<task-notification>\n<summary>{}</summary>\n</task-notification>\nRead the output file.",
        "Stop hook feedback: {}",
        "<system-reminder>{}</system-reminder>",
    ],
)
def test_a_clients_own_message_is_not_answered_and_uses_nothing_up(project, hook, wrapped):
    project.run("remember", fact := "The nightly export of invoices needs the archive lock")
    question = "nightly export of invoices, archive lock"
    assert hook(wrapped.format(question)) == "" and fact in hook(question)


@pytest.mark.parametrize(
    ("note", "prompt", "speaks"),
    [
        ("請求書は整数で計算してください", "コミットしてください", False),
        ("청구서는 정수로 계산해주세요", "커밋해주세요", False),
        ("ジョブは失敗すると再試行されます", "ジョブは失敗したら再試行されますか", True),
        ("系统使用缓存来加速查询", "系统使用缓存来加速查询吗", True),
    ],
)
def test_an_ending_is_not_three_rare_words(project, hook, note, prompt, speaks):
    project.run("remember", note)
    assert (note in hook(prompt)) == speaks


@pytest.mark.parametrize(
    "opposite", ["Tabs are forbidden for indentation.", "Tabs ruin indentation."]
)
def test_a_rule_and_its_opposite_in_other_words_are_two(project, model, agent, opposite):
    tabs = "Use tabs for indentation."
    project.run("remember", tabs, "--scope", "user")
    project.run("remember", opposite)
    asked = project.run("context", "--for", "tabs for indentation").out
    assert tabs in asked and opposite in asked


def test_deleting_a_rule_does_not_keep_its_opposite_out(project, model, agent):
    tabs, opposite = "Use tabs for indentation.", "Tabs are unwelcome for indentation."
    model.reply = filing(rules=[tabs, opposite])
    agent.talk(tabs, session="a")
    project.run("ingest")
    page = project.read("wiki/entities/shop.md")
    project.edit("wiki/entities/shop.md", next(n for n in page.splitlines() if tabs in n), "")
    agent.talk(f"{opposite} {tabs}", session="b")
    project.run("ingest")
    assert project.claims("entities/shop.md") == [opposite]


def test_mcp_gives_the_turns_around_a_hit(project, hook, agent):
    filler = "The ledger is read line by line. " * 40
    steps = [s for n in range(120) for s in (f"Step number {n}?", ("assistant", filler))]
    steps[181] = ("assistant", "The zeppelin fee is waived.")
    agent.talk(*steps)
    agent.capture()
    (hit,) = agent.found("zeppelin")

    async def read(client):
        return (await client.call_tool("wiki_read", {"slug": hit["slug"]})).content[0].text

    around = project.over_mcp(read)
    assert all(words in around for words in ("number 89?", "zeppelin", "number 91?", "offset=0"))
    assert "number 0?" not in around and "number 0?" in project.run("show", hit["slug"]).out


def test_an_answer_may_rest_on_what_was_said(project, model, agent):
    project.run("remember", note := "The zeppelin fee bores me to tears", "--scope", "user")
    agent.talk("Why?", ("assistant", f"The zeppelin fee is waived. {note}."))
    agent.capture()
    model.replies("It is waived [1].")
    assert "[1] conversations/" in project.run("query", "zeppelin fee", "--answer").out
    assert "Said by Agent on 2026-03-01" in model.prompts[0] and "tears" not in model.prompts[0]
