import shutil

import pytest

from tests.project import Project, observation

BILLING = ".memwiki/wiki/entities/billing.md"


@pytest.fixture
def origin(project, tmp_path):
    """A bare repository that has the project's code."""
    project.git("clone", "--bare", ".", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.git("fetch")
    return Project(tmp_path / "origin.git")


@pytest.fixture
def join(origin, tmp_path):
    def join(name, *options, install=()):
        origin.git("clone", *options, origin.root.as_uri(), tmp_path / name / "shop")
        clone = Project(tmp_path / name / "shop")
        clone.git("config", "user.name", name)
        clone.run("install", *install)
        return clone

    return join


@pytest.fixture
def first(project, origin):
    """Has put a wiki with one claim and two lines by hand on its own branch, and shared it."""
    shutil.rmtree(project.wiki)
    project.run("install", "--own-branch")
    project.offline(observation(1, "Billing listens on port 80"))
    project.write(BILLING, project.read(BILLING) + "\nA line by hand.\n\nAnother line.\n")
    project.run("sync")
    return project


@pytest.fixture
def second(first, join):
    return join("second")
