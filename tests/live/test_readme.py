"""The README's commands and the guide's first, as a new user would paste them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.live.servers import INSTALL_ENV, stop_server
from tests.live.worker import running_worker
from tests.project import Project, observation

pytestmark = pytest.mark.live
CHECKOUT = Path(__file__).parents[2]


def paste(line, folder, env):
    if line == "memwiki serve":
        with subprocess.Popen(line.split(), cwd=folder, env=env, stdout=subprocess.PIPE) as server:
            try:
                address = server.stdout.readline().decode().strip()
                return httpx.get(address, trust_env=False).raise_for_status().text
            finally:
                stop_server(server)
    done = subprocess.run(line, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    assert not done.returncode, f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


def commands_in(page):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (CHECKOUT / page).read_text("utf-8"))
    return [[line.split(" #")[0].strip() for line in block.splitlines()] for block in blocks]


def test_every_command_in_the_readme_works(tmp_path):
    in_clone, first_minute, with_claude_mem = commands_in("README.md")
    left_out = shutil.ignore_patterns(".*", "memwiki-demo", "__pycache__")
    clone = shutil.copytree(CHECKOUT, tmp_path / "clone", ignore=left_out)
    pipx = {f"PIPX_{name}": str(tmp_path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    path = os.pathsep.join(
        [pipx["PIPX_BIN_DIR"], str(Path(sys.executable).parent), os.environ["PATH"]]
    )
    in_clone.remove("make test")  # the suite itself, which CI runs with that very command
    for line in in_clone:
        paste(line, clone, INSTALL_ENV | pipx | {"PATH": path})
    assert (clone / "memwiki-demo/wiki/index.md").exists()

    shop = Project(tmp_path / "shop")
    shop.write("README.md", "A shop.\n")
    shop.git("init")
    with running_worker(tmp_path / "worker") as worker:
        worker.add([observation(1, "Billing keeps money in cents")])
        env = {"PATH": path, "CLAUDE_MEM_WORKER_PORT": str(worker.port)}
        in_use = [*with_claude_mem, *first_minute, *commands_in("docs/guide.md")[0]]
        in_use.remove("memwiki ingest --rules-first")  # it needs a model: see test_first_minute.py
        printed = {line.split()[1]: paste(line, shop.root, os.environ | env) for line in in_use}
    assert all("money in cents" in printed[command] for command in ("context", "query", "show"))
    assert "Billing" in printed["serve"] and (shop.root / ".mcp.json").exists()
