"""A backfill beside the last release, which is taken from this clone's history."""

import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks import ingest
from benchmarks.harness import Command, Cost, commit_all, environment, measure, new_project
from benchmarks.synthetic import observations
from memwiki.store.files import write_json

_RELEASE = "773588f"
_ROOT = Path(__file__).parent.parent


class Versions:
    """Today's code and the release's, each started in the same way."""

    def __init__(self, scratch: Path, release: str) -> None:
        self.scratch, self.env = scratch, environment(scratch / "home")
        packed = subprocess.check_output(["git", "archive", release], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(scratch / "release", filter="data")
        self.folders = {"today": _ROOT, "release": scratch / "release"}
        for folder in self.folders.values():
            measure([sys.executable, "-m", "compileall", "-q", "memwiki"], folder, self.env)

    def run(self, version: str, project: Path, *arguments: str | Path) -> Cost:
        command: Command = [sys.executable, "-P", "-m", "memwiki", *arguments]
        return measure(command, project, self.env | {"PYTHONPATH": str(self.folders[version])})

    def copies(self, project: Path) -> dict[str, Path]:
        """One for each version, under the same name, with a wiki of that version's making."""
        for made in ("wiki", ".memwiki"):
            shutil.rmtree(project / made)
        copies = {"today": project, "release": project.parent / "release" / project.name}
        shutil.copytree(project, copies["release"], symlinks=True)
        for version, copy in copies.items():
            self.run(version, copy, "install")
            commit_all(copy, self.env)
        return copies


def backfill(versions: Versions, count: int) -> None:
    projects = versions.copies(new_project(versions.scratch / f"{count}/shop", versions.env))
    with ingest.servers(versions.scratch / "worker") as (worker, settings):
        worker.add(observations(count, "shop"))
        for project in projects.values():
            write_json(project / ".memwiki/config.json", settings)
        today, release = (versions.run(v, project, "ingest") for v, project in projects.items())
    print(f"backfill of {count:,}: {today}; the release {release}; {today.against(release)}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        versions = Versions(Path(name).resolve(), _RELEASE)
        for count in (500, 5000):
            backfill(versions, count)


if __name__ == "__main__":
    main()
