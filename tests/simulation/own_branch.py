"""The wiki is on its own branch, and `sync` shares it."""

import re
import shutil

from tests.simulation.team import Team

SHARED = "refs/memwiki/shared"
MOTTO = "topics/motto.md"


class OwnBranch(Team):
    def __init__(self, folder, seed) -> None:
        super().__init__(folder, seed)
        self.mottoes = dict.fromkeys(self.people, "")
        """What each has added to the one line that all edit, and not yet shared."""
        self.forge = self.join("forge")

    def found(self, founder):
        founder.git("rm", "-r", "wiki")
        shutil.rmtree(founder.root / "wiki", ignore_errors=True)
        founder.commit()
        founder.git("push", "origin", "main")
        founder.run("install", "--own-branch")
        founder.run("remember", "Motto:", "--page", "topics/motto")
        founder.run("sync")

    def steps(self):
        own = {self.sync: 6, self.race: 2, self.killed_sync: 1, self.contest: 1, self.web_edit: 1}
        by_git = {self.rebase: 1, self.drop: 2, self.pick: 1, self.revert: 1, self.stash: 1}
        return super().steps() | own | by_git | {self.work_on_the_code: 1}

    def after_editing(self, person):
        pass

    def commit_by_hand(self, person):
        person.wiki_git("add", "-A")
        person.tries("-C", person.wiki, "commit", "-m", "By hand")

    def contest(self, person):
        words = f"(word {self.number()})"
        person.edit(person.wiki / MOTTO, "Motto:", f"Motto: {words}")
        self.written.add(words)
        self.mottoes[person] += words

    def sync(self, person):
        done = person.run("sync", code=None)
        if done.code:
            self.settle_by_hand(person, done.err)
        self.mottoes[person] = ""

    def settle_by_hand(self, person, said):
        places = re.findall(r"(?m)^\S+/wiki/(\S+):\d+$", said)
        assert places == [MOTTO] and self.mottoes[person], said
        self.tally["lines that two people changed"] += 1
        assert not person.tries("-C", person.wiki, "merge", "origin/memwiki")
        text = person.read(person.wiki / MOTTO)
        marked = re.search(r"(?s)<{7}.*>{7}[^\n]*", text)[0]
        words = dict.fromkeys(re.findall(r"\(word \d+\)", marked))
        others = dict.fromkeys(re.findall(r"Hand .*", marked))
        person.edit(
            person.wiki / MOTTO, marked, "\n\n".join([f"- Motto: {' '.join(words)}", *others])
        )
        person.run("sync")

    def race(self, _):
        for person, process in [(person, person.start("sync")) for person in self.people]:
            said = process.communicate()[1]
            assert not process.returncode or "Two people changed" in said, said
            self.note(f"{person.name}: {process.returncode}")

    def killed_sync(self, person):
        self.killed(person, "sync")

    def web_edit(self, _):
        self.forge.wiki_git("pull", "--ff-only")
        self.edit(self.forge)
        self.commit_by_hand(self.forge)
        self.forge.wiki_git("push")

    def own_commits_since(self, person):
        self.commit_by_hand(person)
        person.wiki_git("fetch")
        return person.wiki_git("merge-base", "HEAD", "origin/memwiki")

    def rebase(self, person):
        self.own_commits_since(person)
        return self.history_step(person, "rebase", "origin/memwiki")

    def drop(self, person):
        return self.drop_one(person, self.own_commits_since(person))

    def pick(self, person):
        """Takes a teammate's latest ingest before they have shared it."""
        other = self.chance.choice([p for p in self.people if p is not person])
        ingests = self.ingests_in(other, f"{self.own_commits_since(other)}..")
        if not ingests:
            return False
        commit, numbers = next(iter(ingests.items()))
        self.shared |= numbers
        self.commit_by_hand(person)
        person.wiki_git("fetch", other.wiki, "HEAD")
        return self.history_step(person, "cherry-pick", commit)

    def revert(self, person):
        return self.revert_one(person, self.own_commits_since(person))

    def work_on_the_code(self, person):
        person.git("switch", "-c", f"work-{self.number()}")
        person.write("src/cart/main.py", f"STEP = {self.count}\n")
        person.git("stash", "-u")
        person.git("stash", "pop")
        person.commit()
        person.git("switch", "main")
        person.git("merge", "--squash", "-")
        person.commit()

    def settle(self):
        for _ in range(2):
            for person in self.people:
                self.log.append(f"settling {person.name}")
                self.sync(person)
                self.catch_up(person)
                self.sync(person)
        for person in self.people:
            self.sync(person)
