"""The wiki is in the code's branches, and main changes through pull requests alone."""

import re

from tests.simulation.team import FACT, Team


class AmongCode(Team):
    def __init__(self, folder, seed) -> None:
        super().__init__(folder, seed)
        self.forge = self.join("forge")
        self.forge.write(".git/info/attributes", "* merge=text\n")
        for person in self.people:
            self.start_branch(person)

    def found(self, founder):
        pass

    def steps(self):
        own = {self.pull_request: 5, self.update: 3, self.drop: 2, self.pick: 2, self.revert: 1}
        return super().steps() | own | {self.stash: 2}

    def after_editing(self, person):
        if self.chance.random() < 0.7:
            self.commit_by_hand(person)

    def may_come_back(self, person):
        """A known limit: once its ingest and its deletion are squashed, no commit has had a claim.

        So nothing tells it from a new one, when another clone ingests the same observation.
        """
        on_main = person.git("grep", "-h", "shards", "origin/main", "--", "wiki", check=False)
        return self.shared - set(map(int, FACT.findall(on_main)))

    def commit_by_hand(self, person):
        if person.status():
            person.commit()

    def start_branch(self, person):
        old = person.git("branch", "--show-current")
        person.git("fetch")
        person.git("switch", "--no-track", "-c", f"{person.name}-{self.number()}", "origin/main")
        person.git("branch", "-D", old)
        person.base = "origin/main"

    def update(self, person):
        self.commit_by_hand(person)
        person.git("fetch")
        is_rebased = self.chance.random() < 0.4 and self.history_step(
            person, "rebase", "origin/main"
        )
        if not is_rebased and not person.tries("merge", "origin/main"):
            self.accept_both(person)

    def accept_both(self, person):
        self.tally["conflicts with the driver"] += 1
        self.note(f"accepts both: {person.git('status', '--short')}")
        for path in person.git("diff", "--name-only", "--diff-filter=U").split():
            person.write(path, re.sub(r"(?m)^[<=>]{7}.*\n", "", person.read(path)))
        person.commit()

    def merged_on_the_web(self, person):
        forge, how = self.forge, self.chance.choice(["--squash", "--squash", "--no-ff"])
        forge.git("fetch", person.root, "HEAD")
        self.note(how)
        if not forge.tries("merge", how, "--no-commit", "FETCH_HEAD"):
            forge.git("reset", "--hard")
            return False
        forge.git("commit", "--allow-empty", "-m", f"A change by {person.name}")
        if self.chance.random() < 0.5:
            forge.run("lint", "--fix", code=None)
            self.commit_by_hand(forge)
        forge.git("push")
        return True

    def pull_request(self, person, goes_on=None):
        self.commit_by_hand(person)
        if not self.merged_on_the_web(person):
            self.tally["conflicts on the web"] += 1
            self.update(person)
            assert self.merged_on_the_web(person)
        if self.chance.random() < 0.3 if goes_on is None else goes_on:
            person.base = person.head()
            self.note("goes on")
        else:
            self.start_branch(person)

    def own_commits_since(self, person):
        """What main has by a squash is not this branch's to take back."""
        self.commit_by_hand(person)
        return (
            person.base
            if person.tries("merge-base", "--is-ancestor", person.base, "HEAD")
            else (
                person.git("merge-base", "origin/main", "HEAD")
                if person.base == "origin/main"
                else "HEAD"
            )
        )

    def drop(self, person):
        return self.drop_one(person, self.own_commits_since(person))

    def revert(self, person):
        return self.revert_one(person, self.own_commits_since(person))

    def pick(self, person):
        """All but some of the ingests go to a new branch, and the old one is deleted."""
        base, old = self.own_commits_since(person), person.git("branch", "--show-current")
        left = [c for c in self.ingests_in(person, f"{base}..") if self.chance.random() < 0.5]
        picked = [
            c for c in person.git("rev-list", "--reverse", f"{base}..").split() if c not in left
        ]
        if not left or not picked or person.git("rev-list", "--merges", f"{base}.."):
            return False
        person.git("switch", "--no-track", "-c", new := f"{person.name}-{self.number()}", base)
        if not (is_done := self.history_step(person, "cherry-pick", *picked)):
            person.git("switch", old)
        person.git("branch", "-D", old if is_done else new)
        return is_done

    def settle(self):
        for _ in range(2):
            for person in self.people:
                self.log.append(f"settling {person.name}")
                self.update(person)
                self.catch_up(person)
                self.pull_request(person, goes_on=False)
        self.forge.run("lint", "--fix", code=None)
        self.commit_by_hand(self.forge)
        self.forge.git("push")
        for person in self.people:
            self.start_branch(person)
