import itertools

import pytest

from tests.conversations import claude_file, claude_lines
from tests.project import DAY, MARCH


class Agent:
    """Leaves transcripts where Claude Code does, in a project that reads them with no model."""

    def __init__(self, project, home):
        self.project, self._home, self._days = project, home, itertools.count()
        self._starts = {}
        project.configure(sources=["claude-code"])
        project.commit()

    def talk(self, *steps, session="s", folder=None, start=None):
        """The whole session so far. Plain text is the person's."""
        steps = [("user", step) if isinstance(step, str) else step for step in steps]
        start = start or self._starts.setdefault(session, MARCH + next(self._days) * DAY)
        file = claude_file(self._home, folder or self.project.root, session)
        file.write_text("".join(claude_lines(folder or self.project.root, steps, session, start)))
        return file

    def capture(self, *flags, **how):
        return self.project.run("ingest", "--provider", "offline", *flags, **how)

    def found(self, words, **how):
        hits = self.project.run("query", words, "--json", **how).json()
        return [hit for hit in hits if hit["layer"] == "conversation"]

    @property
    def folder(self):
        return self.project.root / ".git/memwiki-conversations"

    def stored(self):
        """Every byte of the conversations and their index."""
        return self.project.text(self.folder).lower()

    def published(self):
        """All that a push could send, and the names of the files."""
        history = self.project.git("log", "--all", "--patch", "--stat", "--format=full")
        return f"{history}\n{self.project.text()}\n{list(self.project.files())}".lower()


@pytest.fixture
def agent(project, home):
    return Agent(project, home)
