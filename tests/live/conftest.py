import pytest

from tests.live.agents import Machine, only_loopback, programs
from tests.live.agents_model import AgentsModel
from tests.live.worker import running_worker


@pytest.fixture
def worker(project, tmp_path):
    with running_worker(tmp_path / "worker") as worker:
        project.configure(claudeMemUrl=worker.url, provider="offline")
        yield worker


@pytest.fixture
def scripted():
    programs()  # which needs the network
    with only_loopback(), AgentsModel() as model:
        yield model


@pytest.fixture
def machine(project, home, scripted):
    return Machine(home, project.root, scripted.url)
