"""What memwiki does differently on Windows, as far as any system can run it."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from memwiki.fronts.daemon import open_log
from memwiki.privacy.redactor import Redactor
from memwiki.store import daemon_process, shell
from memwiki.store.files import sqlite_uri
from tests.live.servers import wait_until
from tests.project import observation


@pytest.fixture
def windows(monkeypatch):
    for module in (shell, daemon_process):
        monkeypatch.setattr(module, "IS_WINDOWS", True)


def test_a_command_keeps_its_backslashes_and_loses_its_quotes(windows):
    words = shell.split_command(r'"C:\Program Files\ed.exe" --rc "D:\my files\rc" C:\x')
    assert words == [r"C:\Program Files\ed.exe", "--rc", r"D:\my files\rc", r"C:\x"]


def test_a_hook_has_no_single_quotes_since_cmd_does_not_read_them(windows):
    line = shell.join_command(["C:/Program Files/python.exe", "-m", "memwiki"])
    assert line == 'C:"/Program Files/python.exe" -m memwiki'


def test_sqlite_opens_a_file_on_a_network_share(tmp_path):
    """Linux reads `//tmp/x` as `/tmp/x`, so the first folder plays the server."""
    file = tmp_path / "a #1?%20.sqlite"
    share = PureWindowsPath(f"/{file}")
    with pytest.raises(sqlite3.OperationalError, match="authority"):
        sqlite3.connect(share.as_uri(), uri=True)
    with closing(sqlite3.connect(sqlite_uri(share, "rwc"), uri=True)) as db:
        db.execute("CREATE TABLE made (a)")
    with closing(sqlite3.connect(sqlite_uri(file, "ro"), uri=True)) as db:
        assert db.execute("SELECT name FROM sqlite_master").fetchall() == [("made",)]
    assert sqlite_uri(PureWindowsPath(r"C:\a b\x"), "ro") == "file:///C:/a%20b/x?mode=ro"


@pytest.mark.parametrize("root", ["D:/code/app/", "d:/code/app/", "D:\\code\\app\\"])
def test_the_repository_is_cut_from_a_path_in_any_spelling(root):
    assert Redactor(roots=["D:/code/app"]).text(f"See {root}main.py") == "See main.py"


def test_a_daemon_stops_cleanly_without_a_signal(project, windows):
    project.configure(provider="offline", sources=[str(project.dump(observation(1)))])
    program = (
        "from memwiki.store import daemon_process; daemon_process.IS_WINDOWS = True;"
        "from memwiki.cli import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", program, "daemon"], cwd=project.root) as daemon:
        try:
            wait_until(lambda: not project.run("daemon", "status", code=None).code, "its start")
            wait_until(project.ledger, "the first poll")
            assert "Stopped" in project.run("daemon", "stop").out
            assert daemon.wait(30) == 0
        finally:
            daemon.kill()
    assert project.read(".memwiki/daemon.log").endswith("Stopped.\n")
    assert not {"daemon.pid", "daemon.stop"} & {p.name for p in project.root.glob(".memwiki/*")}


def test_the_log_goes_on_after_another_process_has_rotated_it(tmp_path):
    log, file = open_log(tmp_path), tmp_path / "daemon.log"
    log.info("before")
    file.rename(tmp_path / "daemon.log.1")
    log.info("after")
    assert file.read_text("utf-8").endswith(" after\n")
