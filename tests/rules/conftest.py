import itertools

import pytest

from memwiki.text.dates import now_ms
from tests.capture.conftest import agent  # noqa: F401
from tests.scripted import claim, filing, shown_as


@pytest.fixture
def say(project, model, agent):  # noqa: F811
    """A new session in which a person says this, read by a model that gives this reply."""
    numbers = itertools.count()

    def say(words, reply=None, *flags, now=False):
        start = now_ms() + 60_000 * (number := next(numbers) + 1)
        steps = (f"Mend the cart. {words}", ("assistant", "It is mended."))
        agent.talk(*steps, session=f"s{number}", start=start if now else None)
        model.reply = reply or filing(rules=[words])
        return project.run("ingest", *flags)

    return say


def about(shown, op, quote, text="", **more):
    """A reply that names what the prompt shows in these words."""

    def reply(prompt):
        one = claim(text, op, "shop", "Rules", claim=shown_as(prompt, shown))
        return {"claims": [one | {"quote": quote, **more}]}

    return reply


def listed(project):
    return {rule["text"]: rule for rule in project.run("rules", "--json").json()}


def decide(project, verdict, text):
    return project.run("rules", f"--{verdict}", listed(project)[text]["id"])


def told(project):
    return project.run("context").out
