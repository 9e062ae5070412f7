import json
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from memwiki.llm import models
from memwiki.store.files import write_json
from memwiki.text.dates import now_ms
from tests.live import servers  # noqa: F401  (it notes the real HOME before any test moves it)
from tests.project import DAY, HARBOR_ROWS, Project
from tests.scripted import ScriptedModel

# A background job ignores SIGINT, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests start hundreds of processes, and each would compile memwiki anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
_GIT_CONFIG = """
[user]
name = Tester
email = tester@example.invalid
[init]
defaultBranch = main
[core]
fsync = none
[maintenance]
auto = false
"""

# Seeded, so that CI is repeatable. HYPOTHESIS_EXAMPLES=5000 searches at random, and for longer.
_examples = int(os.environ.get("HYPOTHESIS_EXAMPLES", 0))
settings.register_profile(
    "memwiki",
    max_examples=_examples or 150,
    derandomize=not _examples,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("memwiki")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return _scratch_home(tmp_path / "home", monkeypatch)


def _scratch_home(home, monkeypatch):
    """A scratch HOME, and no key or setting of the person who runs the tests."""
    for name in list(os.environ):
        if name.startswith(
            (
                "GIT_",
                "LLM_",
                "CLAUDE_",
                "CODEX_",
                "COPILOT_",
                "HERMES_",
                "GEMINI_",
                "OPENCODE_",
                "XDG_",
                "MEMWIKI_AGENT",
                "MEMWIKI_ENV",
            )
        ) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    home.mkdir()
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_EDITOR", "true")
    monkeypatch.setattr(models, "PAUSES", (0.001, 0.001))
    monkeypatch.setattr(models, "UNATTENDED_PAUSES", (0.001, 0.001, 0.001))
    return home


def _create_harbor(root):
    export = json.loads(HARBOR_ROWS.read_bytes())
    rows = [*export["observations"], *export["summaries"]]
    # The story ends within the last day, so that `context` finds recent work to show.
    days = (now_ms() - max(row["created_at_epoch"] for row in rows)) // DAY
    for row in rows:
        row["created_at_epoch"] += days * DAY
    harbor, source = Project(root), ".memwiki/observations.json"
    write_json(root / source, export)
    write_json(root / ".memwiki/config.json", {"provider": "offline", "sources": [source]})
    write_json(root / "wiki/memwiki.json", {"version": 1, "projects": ["harbor"]})
    harbor.git("init")
    harbor.run("install")
    harbor.run("ingest", "--from", source)
    harbor.write("README.md", "# Harbor\n\nHarbor is a service that books berths for a marina.\n")
    harbor.run("context")  # checks the claims against the code, which a hook does not wait for
    return harbor


@pytest.fixture(scope="session")
def templates(tmp_path_factory):
    """The repositories that tests start from. Copying one is ten times as quick as making it."""
    folder = tmp_path_factory.mktemp("templates")
    with pytest.MonkeyPatch.context() as monkeypatch:
        _scratch_home(folder / "home", monkeypatch)
        made = [Project.create(folder / "shop"), _create_harbor(folder / "harbor")]
    for project in made:
        for sample in (project.root / ".git/hooks").glob("*.sample"):
            sample.unlink()
    return folder


@pytest.fixture
def project(templates, tmp_path):
    """A git repository named shop, with one commit and memwiki installed."""
    return Project(templates / "shop").copy(tmp_path)


@pytest.fixture
def model(project):
    """A scripted model on loopback, which `project` is set to use."""
    with ScriptedModel() as model:
        model.serve(project)
        yield model


@pytest.fixture
def harbor(templates, tmp_path):
    """An invented project with no code, whose wiki the offline editor made of claude-mem's rows."""
    return Project(templates / "harbor").copy(tmp_path)
