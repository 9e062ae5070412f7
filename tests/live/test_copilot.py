"""The real Copilot CLI, which runs with no login against a model of one's own."""

import json
import shutil

import pexpect
import pytest

from tests.conversations import claude_lines
from tests.live.agents_model import has_tools
from tests.live.servers import cached, find_program, run_installer, wait_until
from tests.proxied import stored
from tests.scripted import filing

pytestmark = pytest.mark.live
VERSION = "1.0.102"
RULE, PIN = "Never store prices as floats.", "Staging is down until March"
SUBAGENT = {"agent_type": "general-purpose", "name": "h", "description": "Look", "mode": "sync"}


@pytest.fixture(scope="module")
def installed():
    package = f"@github/copilot@{VERSION}"
    return cached(
        f"copilot-{VERSION}",
        lambda target: run_installer([find_program("npm"), "install", "--prefix", target, package]),
    )


@pytest.fixture
def machine(installed, machine, scripted, project, home):
    machine.env |= {
        "PATH": f"{installed}/node_modules/.bin:{machine.env['PATH']}",
        "XDG_CACHE_HOME": str(installed / "unpacked"), "TERM": "xterm",
        "COPILOT_OFFLINE": "true", "COPILOT_MODEL": "claude-sonnet-4.5",
        "COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_PROVIDER_BASE_URL": scripted.url,
        "COPILOT_PROVIDER_API_KEY": "none",
    }  # fmt: skip
    (home / ".copilot").mkdir()
    (home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(project.root)]}))
    yield machine
    project.wait_for_hook_runs()


class Terminal:
    """Copilot CLI redraws parts of words, so its transcript shows better how far it has got."""

    def __init__(self, machine, words):
        program = shutil.which("copilot", path=machine.env["PATH"])
        self._sessions = machine.home / ".copilot/session-state"
        self.screen = pexpect.spawn(
            program, ["--yolo", "-i", words], cwd=machine.repository, env=machine.env,
            timeout=60, dimensions=(50, 150),
        )  # fmt: skip

    def transcript(self):
        return "".join(file.read_text() for file in self._sessions.glob("*/events.jsonl"))

    def pause(self, seconds):
        self.screen.expect(pexpect.TIMEOUT, timeout=seconds)

    def wait_for(self, words):
        wait_until(lambda: self.pause(0.1) or words in self.transcript(), words)
        self.pause(0.5)

    def enter(self, words):
        self.screen.send(words)
        self.pause(0.7)  # or the return would count as pasted
        self.screen.send("\r")

    def leave(self):
        self.enter("/exit")
        self.screen.expect(pexpect.EOF)


def test_a_session_at_the_terminal_reaches_the_next(project, machine, scripted, model):
    for folder in ("wiki", ".memwiki"):
        shutil.rmtree(project.root / folder)
    assert '"opencode", "copilot"]' in machine.run("memwiki", "install", "--hooks")
    model.serve(project)
    model.reply = filing(rules=[RULE])
    project.configure(excludePaths=["README.md"])
    commit = "git add cents.py && git commit -m 'Count in cents'"
    form = {"properties": {"unit": {"type": "string", "enum": ["Pennies", "Mills"]}}}
    scripted.play(
        ("create", {"path": str(project.root / "cents.py"), "file_text": "x = 1\n"}),
        ("bash", {"command": commit, "description": "Commit"}),
        ("bash", {"command": "python nowhere.py", "description": "List"}),
        ("task", SUBAGENT | {"prompt": "You must never edit the LEDGER."}),
        ("create", {"path": str(project.root / "helper.py"), "file_text": "y = 1\n"}),
        "The LEDGER is untouched.",
        ("ask_user", {"message": "Which unit?", "requestedSchema": form}),
        "Prices are now whole cents.",
        "It says nothing.",
        "Nobody will know.",
    )
    terminal = Terminal(machine, f"Fix the rounding. {RULE}")
    with terminal.screen:
        terminal.screen.expect("Mills")
        terminal.enter("")
        terminal.wait_for("whole cents")
        terminal.enter("Look at the secret plan in @README.md now")
        terminal.wait_for("It says nothing")
        terminal.enter(" !/memory-off")  # without the space, it is an unknown command
        terminal.wait_for("isUserRequested")
        terminal.enter("We are buying ZEBRA")
        terminal.wait_for("Nobody will know")
        terminal.leave()
    wait_until(lambda: RULE in project.wiki_git("log", "-p", "--", "entities"), "the commit")
    prompt = model.prompts[0]
    for line in (
        f"Person: Fix the rounding. {RULE}", "Edited cents.py", "Count in cents", "helper.py",
        "`python nowhere.py` failed", "Person: Pennies", "Agent: Prices are now whole cents.",
    ):  # fmt: skip
        assert prompt.count(line) == 1, (line, prompt[-3000:])
    assert "LEDGER" not in prompt
    for words in ("secret plan", "ZEBRA"):
        assert words not in str(model.prompts) + stored(project)
    scripted.play()
    machine.run("copilot", "-p", "Add a discount")
    request = next(filter(has_tools, scripted.requests))
    assert request.count(RULE) == 1 and "memwiki-ingest" in request and "wiki_search" in request
    wait_until(lambda: "Program: Add a discount" in str(model.prompts), "the second ingest")
    assert "Reference notes" not in stored(project)


def test_global_hooks_tell_it_once_and_its_transcripts_wait_to_be_asked_for(
    project, machine, scripted
):
    project.configure(provider="offline", sources=["transcripts"])
    project.run("remember", PIN, "--pin")
    machine.run("memwiki", "install", "--hooks", "--global")
    scripted.play(
        ("memwiki-wiki_search", {"query": "staging"}),
        ("task", SUBAGENT | {"prompt": "Look around."}),
    )
    machine.run("copilot", "--yolo", "-p", "Add a discount")
    first, with_the_result, of_the_subagent, _ = scripted.requests
    assert [first.count(PIN), with_the_result.count(PIN), of_the_subagent.count(PIN)] == [1, 2, 1]
    machine.run("memwiki", "install", "--hooks")  # now both sets run
    scripted.play(("bash", {"command": "touch refused.py", "description": "Nobody allows it"}))
    machine.run("copilot", "--continue", "-p", "And a refund")
    assert scripted.requests[0].count(PIN) == 2  # the brief anew, and what the search gave
    project.wait_for_hook_runs()
    assert "discount" not in stored(project)
    project.configure(sources=["Copilot CLI"])
    prompt = project.run("ingest", "--prompt").out
    assert "Program: Add a discount" in prompt and "Program: And a refund" in prompt
    assert "refused.py" not in prompt and not (project.root / "refused.py").exists()


def test_the_person_sees_what_was_learnt_and_a_prompt_gets_its_notes(
    project, machine, scripted, model
):
    model.reply = filing(rules=[RULE])
    project.write("talk.jsonl", "".join(claude_lines(project.root, [("user", RULE)])))
    project.run("ingest", "--from", "talk.jsonl")
    project.configure(provider="offline", sources=["copilot"])
    machine.run("memwiki", "install", "--hooks")
    scripted.play("Rounded.", "Told.", "Sold.", "Kept.")
    terminal = Terminal(machine, "Fix the rounding")
    with terminal.screen:
        terminal.screen.expect(r"(?s)learnt.{1,200}?floats")
        terminal.wait_for("Rounded.")
        project.run("remember", "The zebra importer skips quoted semicolons")
        terminal.enter("Why does the zebra importer skip quoted semicolons?")
        terminal.wait_for("Told.")
        terminal.enter("Sell the OKAPI")
        terminal.wait_for("Sold.")
        project.run("ingest")
        assert "OKAPI" in stored(project)
        terminal.enter("/rewind")
        for question in ("previous point", "Conversation only"):
            terminal.screen.expect(question)
            terminal.enter("")
        terminal.screen.expect("Rewound")
        terminal.enter("\x15Keep the giraffe")
        terminal.wait_for("Kept.")
        terminal.leave()
    assert "importer skips quoted" in scripted.requests[1] and "learnt" not in str(
        scripted.requests
    )
    project.wait_for_hook_runs()
    assert "giraffe" in stored(project) and "OKAPI" not in stored(project)
