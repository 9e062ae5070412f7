"""The stage for `memwiki demo`: a scratch repository and invented observations."""

import json
from pathlib import Path

from memwiki.errors import MemwikiError, Notify
from memwiki.git.folders import init_repository
from memwiki.setup.install import install
from memwiki.store.files import write_json
from memwiki.store.workspace import Workspace, workspace_at
from memwiki.text.dates import DAY_MS, now_ms

PROJECT = "harbor"


def prepare_demo(folder: Path, notify: Notify) -> tuple[Workspace, Path]:
    """The demo's workspace and its file of observations. Its own folder may be used again."""
    observations = folder / ".memwiki" / "demo-observations.json"
    if (
        folder.exists()
        and not observations.exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise MemwikiError(
            f"{folder} is not empty. Name a new or empty folder: `memwiki demo DIR`."
        )
    if not observations.exists():
        export = json.loads(Path(__file__).with_name(observations.name).read_bytes())
        rows = [*export["observations"], *export["summaries"]]
        # The story ends within the last day, so that `context` finds recent work to show.
        days = (now_ms() - max(row["created_at_epoch"] for row in rows)) // DAY_MS
        for row in rows:
            row["created_at_epoch"] += days * DAY_MS
        write_json(observations, export)
        write_json(
            folder / ".memwiki" / "config.json",
            {"provider": "offline", "sources": [f".memwiki/{observations.name}"]},
        )
        write_json(folder / "wiki" / "memwiki.json", {"version": 1, "projects": [PROJECT]})
        init_repository(folder)
    return install(workspace_at(folder.resolve()), notify).workspace, observations
