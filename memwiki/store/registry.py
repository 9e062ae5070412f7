"""The list of a user's repositories, in ~/.memwiki/projects.json."""

from itertools import count
from pathlib import Path
from typing import Any

from memwiki.errors import MemwikiError
from memwiki.store.files import make_private, read_json_object, write_json
from memwiki.store.workspace import user_folder


def _document() -> dict[str, Any]:
    path = user_folder() / "projects.json"
    document = read_json_object(path)
    projects = document.setdefault("projects", {})
    entries = projects.values() if isinstance(projects, dict) else [None]
    if not all(isinstance(entry, dict) and isinstance(entry.get("path"), str) for entry in entries):
        raise MemwikiError(f'{path}: expected {{"projects": {{NAME: {{"path": PATH}}}}}}.')
    return document


def registered() -> dict[str, Path]:
    projects = _document()["projects"]
    return {name: Path(entry["path"]).expanduser() for name, entry in projects.items()}


def register(root: Path, name: str) -> str:
    """Give the name that it is listed under, which has a number where `name` was taken."""
    from filelock import FileLock

    make_private(user_folder())
    with FileLock(user_folder() / "projects.lock"):
        known, document = registered(), _document()
        listed = next((known_as for known_as, path in known.items() if path.resolve() == root), "")
        if not listed:
            names = (f"{name}-{number}" if number > 1 else name for number in count(1))
            listed = next(free for free in names if free not in known)
            document["projects"][listed] = {"path": str(root)}
            write_json(user_folder() / "projects.json", document)
    return listed
