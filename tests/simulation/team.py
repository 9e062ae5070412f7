"""Three people with a clone each, what they do to a wiki at random, and what must hold after."""

import json
import random
import re
import signal
import subprocess
import sys
from collections import Counter
from string import ascii_lowercase

from tests.git.test_git import unattended
from tests.project import MARCH, Project, observation, page_text

FOLDERS = ("billing", "search", "cart", "mail", "login", "export")
FACT = re.compile(r"keeps (\d+) shards")

# Dies within its first write: a given number of steps after the journal is in place.
DYING = """
import os, signal, sys
from memwiki.cli import main
left, began = int(sys.argv.pop(1)), "sync" in sys.argv
def step(event, arguments):
    global left, began
    words = set(arguments[1]) if event == "subprocess.Popen" else set()
    changing = {"add", "commit", "--short", "merge", "push", "update-ref", "commit-tree"}
    if began and (event == "os.rename" or words & changing):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
    began |= event == "os.rename" and str(arguments[1]).endswith("journal.json")
sys.addaudithook(step)
main()
"""


class Person(Project):
    def __init__(self, root, name):
        super().__init__(root)
        self.name, self.rows = name, []
        """What this person's claude-mem has."""

    def knowledge(self):
        return sorted(self.wiki.glob("entities/*.md")) + sorted(self.wiki.glob("topics/*.md"))

    def tries(self, *arguments):
        return not subprocess.run(
            ["git", *arguments], cwd=self.root, capture_output=True
        ).returncode


class Team:
    """A mode adds its own steps, and says how everyone comes to have everything."""

    def __init__(self, folder, seed) -> None:
        self.folder, self.chance, self.tally, self.log = folder, random.Random(seed), Counter(), []
        self.count, self.observed, self.written = 0, set(), set()
        self.deleted, self.forgotten, self.reverted, self.shared = set(), set(), set(), set()
        self.touched = set()
        """The observations whose claims a person has changed."""
        founder = Project.create(folder / "founder" / "shop")
        for name in FOLDERS:
            founder.write(f"src/{name}/main.py", "pass\n")
        founder.commit()
        founder.git("clone", "--bare", ".", folder / "origin.git")
        founder.git("remote", "add", "origin", folder / "origin.git")
        self.found(founder)
        self.people = [self.join(name) for name in ("ann", "bob", "cem")]

    def join(self, name):
        person = Person(self.folder / name / "shop", name)
        Project(self.folder).git("clone", "origin.git", person.root)
        person.git("config", "user.email", f"{name}@example.invalid")
        person.run("install")
        return person

    def steps(self):
        return {self.ingest: 10, self.edit: 5, self.delete: 2, self.forget: 1, self.kill: 3}

    def run(self, steps, between_checks=100) -> None:
        choices = self.steps()
        for number in range(1, steps + 1):
            (step,) = self.chance.choices(list(choices), list(choices.values()))
            if number > steps // 2 and self.chance.random() < 0.7:
                step = self.chance.choice(self.steps_not_taken() or [step])
            person = self.chance.choice(self.people)
            self.log.append(f"{number}: {person.name} {step.__name__}")
            if self.take(step, person) is not False:
                self.tally[step.__name__] += 1
            if number % between_checks == 0 or number == steps:
                self.settle()
                self.check()

    def take(self, step, person):
        return step(person)

    def steps_not_taken(self):
        return [step for step in self.steps() if not self.tally[step.__name__]]

    def note(self, words):
        self.log.append(f"  {words}")

    def number(self):
        self.count += 1
        return self.count

    def observe(self, person):
        """A session often goes on over several ingests. One in ten reaches two machines."""
        for _ in range(self.chance.randint(1, 3)):
            number, folder = self.number(), self.chance.choice(FOLDERS)
            goes_on = person.rows and self.chance.random() < 0.6
            # `forget` also takes what says nearly the same.
            names = ["".join(self.chance.choices(ascii_lowercase, k=7)) for _ in range(6)]
            row = observation(
                number,
                f"The {folder} service keeps {number} shards for {' '.join(names)}",
                title=f"Shards of {folder} {names[0]}",
                files_modified=json.dumps([f"src/{folder}/main.py"]),
                memory_session_id=person.rows[-1]["memory_session_id"] if goes_on else f"s{number}",
                created_at_epoch=MARCH + number * 600_000,
            )
            person.rows.append(row)
            self.observed.add(number)
            self.note(f"observes {number}")
            if not goes_on and self.chance.random() < 0.25:
                other = self.chance.choice([p for p in self.people if p is not person])
                other.rows.insert(0, row)
                self.shared.add(number)
                self.note(f"and so does {other.name}")

    def poll(self, person):
        if person.rows:
            report = unattended(person, *person.rows, notify=self.note)
            assert not (report.stopped or report.problems or report.set_aside), report

    def catch_up(self, person):
        """A poll, and what lint then advises. `--redo` takes reverted observations too."""
        self.poll(person)
        if person.rows and "parted" in {rule for *_, rule in person.findings()}:
            person.offline(*person.rows, flags=["--redo"])
            self.reverted -= {row["id"] for row in person.rows}
            self.tally["redone as lint advised"] += 1

    def ingest(self, person):
        self.observe(person)
        self.poll(person)

    def killed(self, person, *arguments):
        command = [sys.executable, "-c", DYING, str(self.chance.randint(0, 8)), *arguments]
        done = subprocess.run(
            command, cwd=person.root, capture_output=True, stdin=subprocess.DEVNULL
        )
        self.tally["kills that hit"] += done.returncode == -signal.SIGKILL
        self.tally["kills among the pages"] += (person.root / ".memwiki/journal.json").exists()

    def kill(self, person):
        self.observe(person)
        self.killed(person, "ingest", "--provider", "offline", "--from", person.dump(*person.rows))

    def claim_of(self, person, besides=frozenset()):
        """A page, and the line of a claim on it that nobody has touched."""
        found = [
            (page, line, int(fact[1]))
            for page in person.knowledge()
            for line in page.read_text().splitlines(keepends=True)
            if (fact := FACT.search(line)) and line.startswith("- ")
            if int(fact[1]) not in self.touched | self.reverted | besides
        ]
        if not found:
            return None
        self.touched.add((chosen := self.chance.choice(found))[2])
        self.note(f"takes the claim {chosen[2]}")
        return chosen

    def edit(self, person):
        """A new page, a line at a page's end, a line under a claim, or a claim's own words."""
        words = f"Hand {self.number()}: {person.name} says so,  in Zürich."
        kind, pages = self.chance.randrange(5), person.knowledge()
        self.note(f"{words} ({kind})")
        if kind == 0 or not pages:
            title = f"Note {self.count}"
            text = page_text(
                title, words, type="topic", id=f"3f2504e0-4f89-41d3-9a0c-{self.count:012}"
            )
            person.write(person.wiki / f"topics/note-{self.count}.md", text)
        elif kind < 3 or not (claim := self.claim_of(person)):
            page = self.chance.choice(pages)
            page.write_text(f"{page.read_text()}\n{words}\n")
        else:
            page, line, _ = claim
            new = (
                f"{line}  - {words}\n"
                if kind == 3
                else line.replace("shards", f"shards. {words}", 1)
            )
            person.edit(page, line, new)
        self.written.add(words)
        self.after_editing(person)

    def may_come_back(self, person):
        return set()

    def delete(self, person):
        if not (claim := self.claim_of(person, self.may_come_back(person))):
            return False
        person.edit(claim[0], claim[1], "")
        self.deleted.add(claim[2])
        return self.after_editing(person)

    def forget(self, person):
        if not (claim := self.claim_of(person)):
            return False
        command = ("forget", re.search(r"<!--mw:(\w+)", claim[1])[1], "--yes")
        if self.chance.random() < 0.3:
            self.killed(person, *command)
        person.run(*command, code=None)
        self.forgotten.add(claim[2])
        return None

    def ingests_in(self, person, commits):
        """Those commits whose claims are as they were written, each with its observations."""
        found = {}
        for commit in person.wiki_git(
            "rev-list", "--no-merges", "--grep=^memwiki: ingest", commits
        ).split():
            added = person.wiki_git("show", "--format=", "-U0", commit, "--", "sessions")
            numbers = set(map(int, FACT.findall(added)))
            if numbers and not numbers & (self.touched | self.reverted):
                found[commit] = numbers
        return found

    def history_step(self, person, *arguments):
        """A rebase, a pick or a revert. Nobody settles its conflicts: it is given up."""
        self.note(" ".join(arguments))
        if not (is_done := person.tries("-C", person.wiki, *arguments)):
            person.tries("-C", person.wiki, arguments[0], "--abort")
            self.tally["given up for a conflict"] += 1
            self.note("given up")
        return is_done

    def drop_one(self, person, since):
        if person.wiki_git("rev-list", "--merges", f"{since}.."):
            return False
        ingests = list(self.ingests_in(person, f"{since}.."))
        if not ingests:
            return False
        commit = self.chance.choice(ingests)
        return self.history_step(person, "rebase", "--onto", f"{commit}^", commit)

    def revert_one(self, person, since):
        ingests = [
            (c, n) for c, n in self.ingests_in(person, f"{since}..").items() if not n & self.shared
        ]
        if not ingests:
            return False
        commit, numbers = self.chance.choice(ingests)
        if is_done := self.history_step(person, "revert", "--no-edit", commit):
            self.reverted |= numbers
        return is_done

    def stash(self, person):
        """Of a commit that waits. The next poll comes before the pop, or before the drop."""
        self.commit_by_hand(person)
        self.observe(person)
        person.wiki_git("config", "commit.gpgSign", "true")
        person.wiki_git("config", "gpg.program", "false")
        self.poll(person)
        person.wiki_git("config", "--unset", "commit.gpgSign")
        if "Saved" not in person.wiki_git("stash", *["-u"] * self.chance.randint(0, 1)):
            return False
        self.poll(person)
        person.wiki_git("stash", then := self.chance.choice(["pop", "drop"]))
        self.note(then)
        return None

    def check(self):
        first = self.people[0]
        assert all(person.files() == first.files() for person in self.people)
        knowledge = "".join(page.read_text() for page in first.knowledge())
        amiss = {words: n for words in self.written if (n := knowledge.count(words)) != 1}
        assert not amiss, amiss
        standing = self.observed - self.forgotten - self.reverted
        passages = re.findall(r"(?m)^- .*", first.text(first.wiki / "sessions"))
        _assert_each_once("passages", "\n".join(passages), standing)
        claims = re.findall(r"(?m)^.*<!--mw:.*", knowledge)
        _assert_each_once("claims", "\n".join(claims), standing - self.deleted)
        assert not self.forgotten.intersection(map(int, FACT.findall(first.text())))
        assert not [path for path in first.wiki_git("ls-files").split() if path.endswith("-tmp")]
        assert first.errors() == []
        left = [
            found for found in first.findings() if found[2] in ("parted", "returned", "forgotten")
        ]
        assert not left, left


def _assert_each_once(what, text, expected):
    found, wanted = Counter(map(int, FACT.findall(text))), Counter(expected)
    assert found == wanted, (
        f"{what}: lost {sorted(wanted - found)}, back or doubled {sorted(found - wanted)}"
    )
