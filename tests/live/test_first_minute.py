"""With the real Claude Code, from `install --hooks` to a session that has their rules."""

import json
import shutil

import pexpect
import pytest

from tests.live.agents_model import has_tools

pytestmark = pytest.mark.live
RULE, HABIT = "Never store prices as floats.", "Ask me before each push."


def test_from_install_to_a_session_that_has_the_rules(project, machine, scripted):
    for folder in ("wiki", ".memwiki"):
        shutil.rmtree(project.root / folder)
    scripted.reply = lambda _: "Rounded."
    machine.type_in("claude", f"Fix the rounding. {RULE} {HABIT}", "Rounded")

    memwiki = shutil.which("memwiki", path=machine.env["PATH"])
    with pexpect.spawn(memwiki, ["install", "--hooks"], cwd=project.root, env=machine.env) as shown:
        shown.expect(r"(?s)1 earlier session.*1\. claude.*Which one")
        shown.sendline("1")
        shown.expect("mend claims")
        shown.sendline("")
        shown.expect("Next: `memwiki ingest --rules-first`")
        shown.expect(pexpect.EOF)

    rules = [
        {"evidence": ["o1"], "op": "add", "claim": "", "text": text, "quote": text, "scope": scope}
        for text, scope in ((RULE, "team"), (HABIT, "personal"))
    ]
    scripted.reply = lambda _: json.dumps({"claims": rules})
    scripted.requests.clear()
    listed = machine.run("memwiki", "ingest", "--rules-first")
    assert listed.index(RULE) < listed.index("Your own") < listed.index(HABIT)
    assert len(scripted.requests) == 1 and "push" not in project.wiki_git("log", "-p")

    scripted.play("Done.")
    machine.run("claude", "-p", "Add a discount")
    request = next(filter(has_tools, scripted.requests))
    assert (request.count(RULE), request.count(HABIT)) == (1, 1)
    project.wait_for_hook_runs()
    assert not any("Fix the rounding" in request for request in scripted.requests)
