import logging
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from memwiki.fronts.daemon import Watch, open_log
from memwiki.ingest.options import Options
from tests.live.servers import wait_until
from tests.project import observation
from tests.scripted import Http, Server, first_facts


@pytest.fixture(autouse=True)
def no_worker(project):
    """A port that was ours and is closed, so that no real worker is looked for."""
    with Server(None) as server:
        project.configure(claudeMemUrl=server.url, provider="offline")


def watch(project, *rows, **options):
    options = Options(source=project.dump(*rows), unattended=True, **options)
    return Watch(project.root, options, open_log(project.root / ".memwiki"))


def log_of(project):
    path = project.root / ".memwiki/daemon.log"
    return path.read_text() if path.exists() else ""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_one_daemon_stays_in_the_foreground_and_exits_cleanly(project, stop):
    process = project.start("daemon", "--interval", "5m")
    wait_until(lambda: "Cannot reach" in log_of(project), "the first poll")
    assert project.read(".memwiki/daemon.pid") == f"{process.pid}\n"
    second = project.start("daemon")
    assert f"process {process.pid}" in second.communicate()[1]
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, second.returncode) == (0, 1)
    assert not (project.root / ".memwiki/daemon.pid").exists()


def test_start_status_and_stop_are_not_misled_by_a_reused_pid(project):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        project.run("daemon", "start")
        os.kill(int(project.read(".memwiki/daemon.pid")), signal.SIGKILL)
        wait_until(lambda: project.run("daemon", "status", code=None).code, "the daemon's end")
        project.write(".memwiki/daemon.pid", str(stranger.pid))
        assert "Not running" in project.run("daemon", "stop").out
        try:
            assert "Started" in project.run("daemon", "start").out
            assert "Already running" in project.run("daemon", "start").out
            assert project.run("daemon", "status", "--json").json()["pid"] != stranger.pid
        finally:
            assert "Stopped" in project.run("daemon", "stop").out
        assert stranger.poll() is None
        stranger.communicate(b"\n")


@pytest.mark.parametrize("interval", ["29999", "5s", "soon"])
def test_a_bad_interval_is_wrong_usage(project, interval):
    assert "30000" in project.run("daemon", "--interval", interval, code=2).err


def test_an_idle_poll_makes_no_call_no_commit_and_no_log_line(project, model):
    watching = watch(project, observation(1))
    watching.poll(30)
    before = project.head(), len(model.requests), log_of(project)
    assert "Ingested 1 observation" in before[2]
    watching.poll(30)
    assert (project.head(), len(model.requests), log_of(project)) == before


def test_no_tokens_are_spent_on_a_session_that_is_still_going(project, model):
    now = int(time.time() * 1000)
    going = [
        observation(n, memory_session_id="live", created_at_epoch=now - ms)
        for n, ms in ((2, 900_000), (3, 1000))
    ]
    watching = watch(project, observation(1), *going, quiet_ms=300_000)
    watching.poll(30)
    assert len(project.ledger()) == 1
    watching.options = replace(watching.options, quiet_ms=500)
    watching.poll(30)
    assert len(project.ledger()) == 3


def test_it_backs_off_while_the_provider_is_down_and_recovers(project, model):
    model.reply = lambda _: Http(503, {})
    watching, waits = watch(project, observation(1)), []
    for poll in range(10):
        model.reply = first_facts if poll == 9 else model.reply
        watching.poll(30)
        waits.append(round(watching.due - time.monotonic()))
    assert waits == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600, 30]
    assert log_of(project).count("HTTP 503") == 1
    assert "Working again" in log_of(project)


def test_what_was_set_aside_is_not_paid_for_again_and_again(project, model):
    model.reply = lambda _: "nonsense"
    for _ in range(5):
        watch(project, observation(1)).poll(30)
    assert len(model.requests) == 2


def test_the_log_is_rotated(project):
    log = open_log(project.root / ".memwiki")
    for _ in range(50):
        log.log(logging.INFO, "x" * 100_000)
    logs = [data for path, data in project.files(".memwiki").items() if "daemon.log" in path]
    assert (len(logs), max(map(len, logs)) <= 2**20) == (3, True)


def test_a_daemon_that_can_no_longer_be_found_ends(project):
    process = project.start("daemon")
    wait_until(lambda: "Cannot reach" in log_of(project), "the first poll")
    (project.root / ".memwiki/daemon.pid").unlink()
    process.communicate(timeout=30)
    assert process.returncode == 0


def test_what_an_outage_set_aside_is_taken_once_the_model_works_again(project, model):
    model.reply = lambda _: "Service is under maintenance"
    rows = [observation(number) for number in range(1, 7)]
    watch(project, *rows[:5]).poll(30)
    assert "The last ingest stopped" in project.run("status").out
    model.reply = first_facts
    watch(project, *rows).poll(30)
    assert len(project.ledger()) == 6
    assert "The last ingest stopped" not in project.run("status").out


def test_a_secret_in_a_providers_error_is_not_logged(project, model):
    secret = "ghp_" + "a1B2" * 9
    model.reply = lambda _: Http(401, {"error": {"message": f"Upstream refused {secret}"}})
    watch(project, observation(1)).poll(30)
    assert "Upstream refused" in log_of(project) and secret not in log_of(project)
