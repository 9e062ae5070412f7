import subprocess
import sys
from pathlib import Path

import pytest

from tests.live.servers import INSTALL_ENV
from tests.project import HARBOR_ROWS

pytestmark = pytest.mark.live
CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


def size_of(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_works_when_installed_outside_the_checkout(tmp_path, origin):
    requirement = f"git+{CHECKOUT.as_uri()}"
    if origin == "wheel":  # built by way of the source archive, so that is tested too
        run(sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT, env=INSTALL_ENV)
        (requirement,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    empty = size_of(tmp_path / "venv")
    run(programs / "pip", "install", "--quiet", requirement, env=INSTALL_ENV)
    assert size_of(tmp_path / "venv") - empty < 100e6
    assert "3 sessions" in run(programs / "memwiki", "demo", cwd=tmp_path)
    run(programs / "memwiki", "install", "--global")
    plan = ("ingest", "--global", "--dry-run", "--from", HARBOR_ROWS)
    assert "Estimate" in run(programs / "memwiki", *plan)
