"""A session that both the proxy and the agent's transcript tell of counts once."""

import os
import re

import pytest

from memwiki.text.dates import now_ms
from tests.conversations import claude_file, claude_lines, said
from tests.fronts.test_proxy import ANSWER, PROMPT, captured, chat, shown, upstream  # noqa: F401
from tests.fronts.test_proxy_clients import as_claude_code
from tests.proxied import CONVERSATIONS, conversation_files
from tests.scripted import Http, filing

# ruff: noqa: F811  (the fixtures)

FIRST = (PROMPT, ANSWER)
SECOND = ("What about refunds?", "Refunds keep the number of their invoice.")
THIRD = ("And the credit notes?", "Credit notes have a sequence of their own.")


class Session:
    """Claude Code's, whose turns reach the proxy and the transcript as the test says."""

    def __init__(self, project, home, chat, upstream):
        self.project, self.chat, self.upstream = project, chat, upstream
        self.file, self.history, self.steps = claude_file(home, project.root, "s1"), [], []
        self.start = now_ms()

    def through_the_proxy(self, turn):
        self.upstream.reply = lambda _: Http(200, {"content": turn[1]})
        self.history.append({"role": "user", "content": turn[0]})
        as_claude_code(self.chat, *self.history)
        self.history.append({"role": "assistant", "content": turn[1]})
        captured(self.project, self.chat)

    def in_the_transcript(self, *turns):
        self.steps += [s for t in turns for s in (("user", t[0]), ("assistant", t[1]))]
        self.write(self.steps)

    def write(self, steps):
        self.file.write_text("".join(claude_lines(self.project.root, steps, "s1", self.start)))


@pytest.fixture
def session(project, home, chat, upstream, model):
    model.serve(project)
    model.reply = filing(ANSWER)
    return Session(project, home, chat, upstream)


def assert_each_counts_once(project, model, *turns):
    project.run("ingest")
    texts = [text for turn in turns for text in turn]
    assert [shown(model).count(text) for text in texts] == [1] * len(texts)
    assert [said(project).count(text) for text in texts] == [1] * len(texts)
    assert len(conversation_files(project)) == 1 and "Nothing new" in project.run("ingest").out


@pytest.mark.parametrize("ingests_between", [False, True])
@pytest.mark.parametrize("first", ["through_the_proxy", "in_the_transcript"])
def test_either_may_come_first(project, model, session, first, ingests_between):
    for turn in (FIRST, SECOND):
        getattr(session, first)(turn)
        if ingests_between:
            assert "Ingested 1 " in project.run("ingest").out
        is_proxied = first == "through_the_proxy"
        (session.in_the_transcript if is_proxied else session.through_the_proxy)(turn)
    assert_each_counts_once(project, model, FIRST, SECOND)


def test_a_prompt_that_is_ingested_while_it_awaits_its_answer(project, model, session):
    session.write([("user", PROMPT)])
    assert "Ingested 1 " in project.run("ingest").out
    session.through_the_proxy(FIRST)
    session.in_the_transcript(FIRST)
    assert_each_counts_once(project, model, FIRST)


def test_it_goes_on_without_the_proxy_and_comes_back(project, model, session):
    session.through_the_proxy(FIRST)
    project.run("ingest")
    session.in_the_transcript(FIRST, SECOND)
    assert_each_counts_once(project, model, FIRST, SECOND)
    session.history += [{"role": "user", "content": SECOND[0]}]
    session.history += [{"role": "assistant", "content": SECOND[1]}]
    session.through_the_proxy(THIRD)
    assert "Ingested 1 " in project.run("ingest").out
    session.in_the_transcript(THIRD)
    assert_each_counts_once(project, model, FIRST, SECOND, THIRD)


@pytest.mark.parametrize("has_the_transcript", [False, True])
@pytest.mark.parametrize(
    "what", [[ANSWER], ["--matching", "Postgres"], ["s1"]], ids=["claim", "text", "session"]
)
def test_the_transcript_does_not_bring_back_what_was_forgotten(
    project, model, session, what, has_the_transcript
):
    session.through_the_proxy(FIRST)
    if has_the_transcript:
        session.in_the_transcript(FIRST)
    project.run("ingest")
    assert ANSWER in project.claims("entities/billing.md")
    project.run("forget", "--yes", *what)
    model.requests.clear()
    session.in_the_transcript(*[SECOND] if has_the_transcript else [FIRST, SECOND])
    project.run("ingest")
    assert "Postgres" not in project.text(CONVERSATIONS) + project.text() + shown(model)
    assert SECOND[1] in shown(model)


def test_the_transcript_does_not_bring_back_what_has_expired(project, model, session):
    session.through_the_proxy(FIRST)
    session.in_the_transcript(FIRST)
    assert_each_counts_once(project, model, FIRST)
    os.utime(*conversation_files(project), (0, 0))
    assert "Nothing new" in project.run("ingest").out
    assert "Postgres" not in project.text(CONVERSATIONS)


def test_both_may_see_a_reply_in_the_same_millisecond(project, model, session):
    session.through_the_proxy(FIRST)
    (file,) = conversation_files(project)
    (at,) = re.findall(r'"at":(\d+),"kind":"reply"', file.read_text())
    session.start = int(at) - 2000  # the reply is the third record
    session.in_the_transcript(FIRST)
    assert_each_counts_once(project, model, FIRST)
