"""The project's own page, started from its README and manifest for ingest to add to."""

import re
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from memwiki.errors import Notify
from memwiki.index import lookup
from memwiki.index.database import with_index
from memwiki.privacy.redactor import Redactor
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.writer import writing
from memwiki.store.files import parse_json
from memwiki.store.readme import project_file, readme_lead
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import Workspace
from memwiki.text.dates import day_of, now_ms
from memwiki.text.prose import shorten
from memwiki.wiki.body import Section
from memwiki.wiki.catalog import PROJECT_PAGE_STARTED, log_line
from memwiki.wiki.claims import Citation, Claim, claim_id
from memwiki.wiki.heads import own_keys, required_keys
from memwiki.wiki.inert import inert
from memwiki.wiki.names import MANIFEST

_MANIFESTS = {
    "pyproject.toml": "Python package",
    "package.json": "npm package",
    "Cargo.toml": "Rust crate",
    "go.mod": "Go module",
    "composer.json": "PHP package",
}
_NAMES_LISTED = 8


class _Manifest(NamedTuple):
    file: str
    name: str
    description: str
    needs: list[str]
    scripts: list[str]


def start_project_page(workspace: Workspace, notify: Notify) -> str:
    """Give the new page's path, if any. Like the rest of an install, it is committed later."""
    configuration = load_configuration(workspace, notify)
    redactor = configuration.redactor
    manifests = list(_manifests(workspace.root, redactor))
    leads = [readme_lead(workspace.root, redactor), *((m.description, m.file) for m in manifests)]
    said = [((), *lead) for lead in leads if lead[0]][:1]
    facts = [((MANIFEST,), fact, m.file) for m in manifests for fact in _facts(m)]
    if not said and not facts:
        return ""
    with writing(workspace, "install", notify, configuration) as writer:
        if with_index(workspace, notify, lambda index: lookup.page_named(index, workspace.project)):
            return ""
        path = _fill(changeset := Changeset(workspace), redactor, [*said, *facts])
        changeset.log = [log_line(now_ms(), PROJECT_PAGE_STARTED)]
        publish(writer, changeset, commit="later")
    return path


def _fill(changeset: Changeset, redactor: Redactor, said: list[tuple[Section, str, str]]) -> str:
    """`said` has each claim's section, its text and the file that it comes from."""
    name, now = changeset.workspace.project, int(time.time()) * 1000
    path = changeset.free_path("entity", name)
    page = changeset.create(
        path, required_keys("entity", path, name, now), own_keys("entity", "repo")
    )
    page.head = page.head.with_value("confidence", 0.5)  # any lower, and lint would call it stale
    for section, words, file in said:
        text = shorten(redactor.text(words), 400)
        source = Citation(day_of(now), f"../../{file}")
        # Sealed, so that what ingest learns later may replace it.
        bullet = "- " if section else ""
        page.add(Claim(claim_id(path, text), inert(text), (source,), bullet), section)
    return path


def _manifests(root: Path, redactor: Redactor) -> Iterator[_Manifest]:
    for file in _MANIFESTS:
        try:
            table = _table(file, project_file(root, file, redactor))
        except (ValueError, RecursionError, AttributeError, TypeError):
            continue  # a broken manifest is its own tools' to report
        name, description = (
            value if isinstance(value := table.get(key), str) else ""
            for key in ("name", "description")
        )
        needs = _names(table.get("dependencies") or table.get("require"), r"[\w@/.-]+")
        scripts = _names(table.get("scripts"), r"[\w:.-]+")
        yield _Manifest(file, name, description, needs, scripts)


def _table(file: str, text: str) -> dict[str, Any]:
    if file == "go.mod":
        needs = re.findall(r"(?m)^(?:require)?[ \t]+(\S+) v\S+[ \t\r]*$", text)
        return {"name": "".join(re.findall(r'(?m)^module\s+"?([^\s"]+)', text)), "require": needs}
    if file.endswith(".json"):
        return dict(parse_json(text))
    top = tomllib.loads(text)
    own = top.get("project") or top.get("package") or top.get("tool", {}).get("poetry", {})
    return {"dependencies": top.get("dependencies"), **own}


def _names(listed: object, pattern: str) -> list[str]:
    items = listed if isinstance(listed, list | dict) else ()
    return [found[0] for item in items if (found := re.match(pattern, str(item)))]


def _facts(manifest: _Manifest) -> Iterator[str]:
    if manifest.name:
        yield f"`{manifest.file}` defines the {_MANIFESTS[manifest.file]} `{manifest.name}`."
    for verb, names in (("depends on", manifest.needs), ("has the scripts", manifest.scripts)):
        listed = ", ".join(f"`{name}`" for name in names[:_NAMES_LISTED])
        if names:
            more = " and more" if names[_NAMES_LISTED:] else ""
            yield f"`{manifest.file}` {verb} {listed}{more}."
