"""How long `memwiki serve` takes to give a page, at 100 pages and at 10,000."""

import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.harness import MEMWIKI, commit_all, environment, new_project
from benchmarks.synthetic import write_wiki

_VIEWS = ("/", "/timeline", "/rules", "/wiki/entities", "/search?part&q=ser")


def _took(client: httpx.Client, address: str) -> float:
    start = time.perf_counter()
    client.get(address).raise_for_status()
    milliseconds = (time.perf_counter() - start) * 1000
    time.sleep(0.05)
    return milliseconds


def _milliseconds(project: Path, env: dict[str, str]) -> tuple[list[float], dict[str, float]]:
    """Of 100 pages, sorted, and the median of each other view.

    Each page is asked for once, over long enough for the checks for changed files to run.
    """
    pages = random.Random(0).sample(sorted((project / "wiki").glob("*/*.md")), 100)
    command = [MEMWIKI, "serve", "--port", "0"]
    with subprocess.Popen(
        command, cwd=project, env=env, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().strip() if server.stdout else ""
            with httpx.Client(base_url=address, trust_env=False) as client:
                times = [_took(client, f"/wiki/{page.parent.name}/{page.stem}") for page in pages]
                views = {v: statistics.median(_took(client, v) for _ in range(9)) for v in _VIEWS}
        finally:
            server.terminate()
    return sorted(times), views


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        env, medians = environment(Path(name) / "home"), []
        for pages in (100, 10_000):
            project = new_project(Path(name) / str(pages), env)
            write_wiki(project / "wiki", pages)
            commit_all(project, env)
            times, views = _milliseconds(project, env)
            medians.append(statistics.median(times))
            print(
                f"{pages:,} pages: median {medians[-1]:.1f} ms (x{medians[-1] / medians[0]:.2f}), "
                f"95th percentile {times[94]:.1f} ms, slowest {times[-1]:.1f} ms"
            )
            print("  " + ", ".join(f"{view} {took:.0f} ms" for view, took in views.items()))


if __name__ == "__main__":
    main()
