"""The same team with agents: real hooks, their background runs, and a model with moods."""

import json
import os
import re
import subprocess
import time
from collections import Counter, deque
from pathlib import Path
from string import ascii_lowercase

from tests.conversations import claude_file, claude_lines
from tests.project import MARCH, MEMWIKI
from tests.scripted import Http, ScriptedModel, claim, turns_in
from tests.simulation.among_code import AmongCode
from tests.simulation.own_branch import OwnBranch
from tests.simulation.team import FOLDERS, Team

SAID = re.compile(r"The (\w+) depot holds (\d+) crates for [a-z ]+\.")
MARKER = "zzuncited"
FORGOTTEN_IN_TIME = "forgotten before any push"
SIGNER = "#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signed\n"


def numbers_in(text):
    return [int(found[2]) for found in SAID.finditer(text)]


class WithAgents(Team):
    """Its own steps go on while the hooks' runs work. The others wait for those."""

    def __init__(self, folder, seed) -> None:
        self.model, self.moods = ScriptedModel().__enter__(), deque()
        self.model.reply = self.reply
        super().__init__(folder, seed)
        self.sessions = {person: set() for person in self.people}
        self.trees = {person: [] for person in self.people}
        self.ended, self.unsaid, self.never_pushed = [], set(), set()
        """The transcripts that a hook has seen; and what was forgotten, also before any push."""
        self.signer = self.people[0].write(folder / "sign", SIGNER)
        self.signer.chmod(0o755)
        for person in self.people:
            self.model.serve(person, sources=["claude-code"])
            self.session(person)
        self.wait()
        self.tree_of_the_code = None

    def close(self) -> None:
        self.wait()
        self.model.__exit__()

    def reply(self, prompt):
        mood = self.moods.popleft() if self.moods else ""
        self.tally[f"{mood or 'prompt'} answers"] += 1
        time.sleep(2 * (mood == "slow"))
        if mood == "failing":
            return "Spending limit reached" if len(prompt) % 2 else Http(401, {"error": "no"})
        said = [(short, SAID.search(turn)) for short, turn in turns_in(prompt).items()]
        claims = [claim(s[0], page=f"{s[1]} depot", evidence=o) | {"quote": s[0]} for o, s in said]
        return {"claims": claims}

    def own_steps(self):
        sessions = {self.session: 4, self.end_together: 1, self.killed_session: 1}
        trees = {self.add_worktree: 1, self.end_and_remove_worktree: 1}
        model = {self.slow_model: 1, self.failing_model: 1}
        return sessions | trees | model | {self.amend: 1, self.sign: 1, self.push: 1}

    def steps(self):
        return super().steps() | self.own_steps() | {self.expire: 1, self.forget_what_was_said: 1}

    def what_never_happened(self) -> list[str]:
        events = ["slow answers", "failing answers", "sessions named as waiting"]
        events = events if not self.keeps_it_from_the_remote else [*events[:2], FORGOTTEN_IN_TIME]
        steps = [step.__name__ for step in self.steps_not_taken()]
        return [*steps, *(event for event in events if not self.tally[event])]

    def take(self, step, person):
        if step not in self.own_steps():
            self.wait()
        self.check_the_code()
        result = super().take(step, person)
        if step not in (self.session, self.end_together, self.killed_session):
            self.tree_of_the_code = self.state_of_the_code()
        return result

    def state_of_the_code(self):
        """A lock that came and went has changed its folder's time, and so has a moved branch."""
        folders = (".git", ".git/refs/heads", ".git/worktrees/*")
        found = (path for p in self.people for name in folders for path in p.root.glob(name))
        return {path: path.stat().st_mtime_ns for path in found}

    def check_the_code(self):
        assert self.tree_of_the_code in (None, self.state_of_the_code())

    def wait(self):
        for person in self.people:
            person.wait_for_hook_runs()

    def hook(self, event, given):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen([*MEMWIKI, "hook", event], cwd=given["cwd"], **pipes)
        process.stdin.write(json.dumps(given))
        process.stdin.flush()
        return process

    def talk(self, person, tree=None):
        """Gives what its hooks are told."""
        tree = tree or self.chance.choice([person.root, *self.trees[person]])
        number, folder = self.number(), self.chance.choice(FOLDERS)
        names = ["".join(self.chance.choices(ascii_lowercase, k=7)) for _ in range(6)]
        fact = f"The {folder} depot holds {number} crates for {' '.join(names)}."
        steps = [("user", f"My {MARKER} asks."), ("assistant", f"{fact} Tell the {MARKER}.")]
        file = claude_file(Path.home(), tree, f"talk-{number}")
        file.write_text("".join(claude_lines(tree, steps, file.stem, MARCH + number * 600_000)))
        self.sessions[person].add(number)
        self.note(f"talks {number} in {tree}")
        return {"session_id": file.stem, "cwd": str(tree), "transcript_path": str(file)}

    def end(self, *sessions):
        for process in [self.hook("session-end", given) for given in sessions]:
            process.communicate()
        self.ended += [given["transcript_path"] for given in sessions]

    def session(self, person):
        self.end(self.talk(person))

    def end_together(self, person):
        self.end(*(self.talk(person) for _ in range(self.chance.randint(2, 4))))

    def killed_session(self, person):
        """Only its start is seen, and it says nothing until that hook's run is over."""
        given = self.talk(person)
        os.rename(given["transcript_path"], aside := self.folder / "not-yet")
        self.hook("session-start", given).communicate()
        person.wait_for_hook_runs()
        aside.rename(given["transcript_path"])

    def add_worktree(self, person):
        if len(self.trees[person]) == 3:
            return False
        name = f"task-{self.number()}"
        person.git("worktree", "add", "--no-track", "-b", name, f"../{name}", "origin/main")
        self.trees[person].append(person.root.parent / name)
        return None

    def end_and_remove_worktree(self, person):
        if not self.trees[person]:
            return False
        self.end(self.talk(person, tree := self.trees[person].pop(0)))
        person.git("worktree", "remove", "--force", tree)
        return None

    def slow_model(self, _):
        self.moods.append("slow")

    def failing_model(self, _):
        self.moods.extend(["failing"] * self.chance.randint(1, 4))

    def commit_in_a_worktree(self, person, *options):
        """Then a session ends there. Gives git, run in that worktree."""
        if not self.trees[person]:
            self.add_worktree(person)
        tree = self.chance.choice(self.trees[person])

        def git(*arguments):
            return person.git("-C", tree, "-c", f"gpg.program={self.signer}", *arguments)

        (tree / "src/cart/main.py").write_text(f"STEP = {self.number()}\n")
        git("commit", "-am", f"Step {self.count}", *options)
        self.end(self.talk(person, tree))
        return git

    def amend(self, person):
        git = self.commit_in_a_worktree(person)
        git("commit", "--amend", "--no-edit")
        assert git("log", "-1", "--format=%s").startswith("Step")

    def sign(self, person):
        assert "gpgsig signed" in self.commit_in_a_worktree(person, "-S")("cat-file", "-p", "HEAD")

    def push(self, person):
        self.commit_in_a_worktree(person)("push", "--force", "origin", "HEAD")

    def expire(self, _):
        """An agent deletes its transcripts, whether or not a model has read them."""
        if not self.ended:
            return False
        while self.ended:
            os.remove(self.ended.pop())
        return None

    def forget_what_was_said(self, person):
        if self.chance.random() < 0.5:  # at once, so that no push comes between
            self.session(person)
            self.wait()
        lines = [line for page in person.knowledge() for line in page.read_text().splitlines()]
        own = self.sessions[person] - self.unsaid
        if not (found := [line for line in lines if own.intersection(numbers_in(line))]):
            return False
        (number,) = numbers_in(line := max(found, key=numbers_in))
        self.note(f"forgets {number}")
        person.run("forget", re.search(r"<!--mw:(\w+)", line)[1], "--yes")
        self.unsaid.add(number)
        if self.keeps_it_from_the_remote and number not in numbers_in(self.pushed("depot holds")):
            self.never_pushed.add(number)
            self.tally[FORGOTTEN_IN_TIME] += 1
        return None

    def pushed(self, words):
        origin = ("-C", self.folder / "origin.git")
        return self.people[0].git(*origin, "log", "--all", "-p", "-m", "--text", f"-G{words}")

    def start_a_session(self, person):
        """Gives its brief."""
        given = {"session_id": f"start-{self.number()}", "cwd": str(person.root)}
        brief = self.hook("session-start", given).communicate()[0]
        person.wait_for_hook_runs()
        return brief

    def waiting(self, person):
        return self.sessions[person] - self.unsaid - set(numbers_in(person.text()))

    def settle(self):
        self.wait()
        for person in self.people:
            self.start_a_session(person)
        self.check_the_code()
        for person in self.people:
            if waiting := self.waiting(person):
                self.note(f"{person.name} has {waiting} waiting")
                assert person.run("status", "--json").json()["pending"] == len(waiting)
                self.tally["sessions named as waiting"] += len(waiting)
                self.ingest_what_waits(person, waiting)
        super().settle()
        self.tree_of_the_code = self.state_of_the_code()

    def check(self):
        super().check()
        first, said = self.people[0], set().union(*self.sessions.values())
        claims = numbers_in("".join(page.read_text() for page in first.knowledge()))
        assert Counter(claims) == Counter(said - self.unsaid)
        assert Counter(numbers_in(first.text(first.wiki / "sessions"))) == Counter(claims)
        history = self.pushed(".")
        assert MARKER not in history and not self.never_pushed.intersection(numbers_in(history))
        self.tally["sessions"] = len(said)


class OwnBranchWithAgents(WithAgents, OwnBranch):
    keeps_it_from_the_remote = True

    def ingest_what_waits(self, person, waiting):
        """The model is well again, and the pauses are over."""
        self.moods.clear()
        person.configure(".memwiki/state.json", due={})
        self.start_a_session(person)


class AmongCodeWithAgents(WithAgents, AmongCode):
    keeps_it_from_the_remote = False

    def steps(self):
        return super().steps() | {self.ingest_by_hand: 2}

    def ingest_by_hand(self, person):
        person.run("ingest", code=None)

    def ingest_what_waits(self, person, waiting):
        assert re.search(rf"\b{len(waiting)} sessions? waits?,", self.start_a_session(person))
        self.moods.clear()
        person.run("ingest")
