import json

import pytest

from tests.project import DAY, MARCH, Project, observation

CODE = "src/billing/rules.py"
FILLER = "".join(f"def step_{n}(): ...\n" for n in range(20))
RETRIES = f"MAX_TRIES = 3\n{FILLER}"
TRIES = "Billing gives up after `MAX_TRIES`, which is 3"


class Dated(Project):
    """Each commit and each observation comes a day after the one before it."""

    def __init__(self, root, monkeypatch):
        super().__init__(root)
        self._monkeypatch, self.day = monkeypatch, 0

    def _next_day(self):
        self.day += 1
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            self._monkeypatch.setenv(name, f"{(MARCH + self.day * DAY) // 1000} +0000")

    def land(self, files=()):
        """Commit these, where None deletes one. Gives the short hash."""
        for path, text in dict(files).items():
            self.git("rm", "-q", path) if text is None else self.write(path, text)
        self._next_day()
        self.commit()
        return self.head()[:7]

    def learn(self, *facts, files=(CODE,), type="bugfix"):
        self._next_day()
        self.offline(observation(self.day, *facts, type=type, files_modified=json.dumps(files)))

    def doubts(self, *flags):
        """The level and the cause of each finding."""
        report = self.run("lint", "--json", *flags).json()
        found = (f for f in report["warnings"] + report["hints"] if "claim" in f)
        return [(f["rule"], f["detail"].partition(": ")[0]) for f in found]

    def told(self, task="billing gives up tries"):
        return self.run("context", "--for", task).out


@pytest.fixture
def shop(project, monkeypatch):
    project.commit()
    return Dated(project.root, monkeypatch)


@pytest.fixture
def retrying(shop):
    """With one claim, which gives a constant's value."""
    shop.land({CODE: RETRIES})
    shop.learn(TRIES)
    return shop


@pytest.fixture
def outdated(retrying):
    """That constant has changed since."""
    retrying.changed_in = retrying.land({CODE: RETRIES.replace("= 3", "= 5")})
    return retrying
