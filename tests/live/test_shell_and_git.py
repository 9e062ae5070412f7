"""Hook commands under the real PowerShell, and memwiki on the oldest git that it accepts."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from memwiki.setup.agents import edits
from memwiki.store import shell
from tests.live.servers import from_conda_forge
from tests.project import MEMWIKI, Project, observation

pytestmark = pytest.mark.live
PIN = "Staging is down until März"


@pytest.mark.parametrize("folder", ["Program Files (x86)", "Jo O'Neil & Co", "plain"])
def test_a_hook_as_written_for_windows_runs_in_powershell_and_bash(
    project, tmp_path, monkeypatch, folder
):
    programs = from_conda_forge("powershell", "powershell")
    (tmp_path / folder).symlink_to(sys.prefix)
    python = tmp_path / folder / Path(sys.executable).relative_to(sys.prefix)
    project.configure(provider="offline", sources=["git"])
    project.run("remember", PIN, "--pin")
    monkeypatch.setattr(shell, "IS_WINDOWS", True)
    monkeypatch.setattr(edits, "THIS_PROGRAM", (python, *shell.THIS_PROGRAM[1:]))
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    project.run("install", "--hooks")
    (group,) = json.loads(project.read(".claude/settings.json"))["hooks"]["SessionStart"]
    env = {
        "HOME": os.environ["HOME"], "PATH": f"{programs}:/usr/bin:/bin",
        "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off",
    }  # fmt: skip
    for name, *flags in (("pwsh", "-NoProfile", "-Command"), ("bash", "-c")):
        sent = json.dumps({"session_id": name, "cwd": str(project.root)})
        said = subprocess.check_output(
            [name, *flags, group["hooks"][0]["command"]], input=sent.encode(), env=env, cwd=tmp_path
        )
        assert PIN in json.loads(said)["hookSpecificOutput"]["additionalContext"]
    project.wait_for_hook_runs()


def with_git(version, project, *arguments):
    path = f"{from_conda_forge(f'git-{version}', f'git={version}')}:{os.environ['PATH']}"
    done = subprocess.run(
        [*MEMWIKI, *arguments], cwd=project.root, env=os.environ | {"PATH": path}, text=True,
        capture_output=True,
    )  # fmt: skip
    return done.returncode, done.stdout + done.stderr


def test_an_older_git_stops_writes_by_name_and_leaves_reads_alone(project):
    project.configure(provider="offline", sources=["git"])
    project.run("remember", PIN, "--pin")
    before = project.files("wiki")
    error = "needs git 2.31 or later, and this is git 2.30.2"
    for command in (["install"], ["remember", "Billing tries seven times"]):
        code, said = with_git("2.30.2", project, *command)
        assert code == 1 and error in said
    assert error in with_git("2.30.2", project, "status")[1]
    code, said = with_git("2.30.2", project, "context")
    assert not code and PIN in said and project.files("wiki") == before


def test_the_least_git_shares_a_wiki_by_the_clones_own_settings(project, tmp_path):
    project.git("init", "--bare", str(remote := tmp_path / "remote.git"))
    project.git("remote", "add", "origin", former := str(tmp_path / "former.git"))
    project.git("config", f"url.{remote}.insteadOf", former)
    project.configure(provider="offline", sources=[str(project.dump(observation(1)))])
    for command in (["install", "--own-branch"], ["ingest"], ["sync"], ["lint"]):
        code, said = with_git("2.31.0", project, *command)
        assert not code, said
    assert "ingest 1 obs" in Project(remote).git("log", "memwiki")
