"""Loopback is open to every user of a machine, and what the servers tell is one user's."""

import os
import subprocess
import sys

import pytest

from tests.proxied import running_proxy
from tests.scripted import ScriptedModel

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.getuid() != 0, reason="needs root on Linux, to be another user"
)
_ASK_TWICE = """
import encodings.idna, http.client, os, sys
os.setuid(int(sys.argv[2]))
connection = http.client.HTTPConnection(sys.argv[1])
for _ in range(2):
    connection.request("GET", sys.argv[3])
    print((answer := connection.getresponse()).status, answer.read().decode()[:50].strip())
"""
_REFUSED = "403 memwiki answers only the user who started it.\n" * 2
_NOBODY = 65534


def asked_by(user, address, path):
    command = [sys.executable, "-c", _ASK_TWICE, address.removeprefix("http://"), str(user), path]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_viewer_answers_only_its_user(project):
    project.configure(sources=["git"])
    with project.served() as address:
        assert asked_by(0, address, "/search?q=shop").startswith("200")
        assert asked_by(_NOBODY, address, "/search?q=shop") == _REFUSED


@pytest.mark.parametrize("is_for_a_team", [False, True])
def test_the_proxy_answers_only_its_user_unless_it_asks_for_tokens(project, is_for_a_team):
    project.configure(provider="offline", sources=["git"])
    flags = ["--users", str(project.root.parent / "users.json")] if is_for_a_team else []
    if flags:
        project.run("proxy", *flags, "--new-token", "first-user")
    with ScriptedModel() as model, running_proxy(project.root, model.url, flags=flags) as address:
        answers = asked_by(_NOBODY, address, "/v1/models")
        assert answers.startswith("401") if is_for_a_team else answers == _REFUSED
        assert not asked_by(0, address, "/v1/models").startswith("403")
