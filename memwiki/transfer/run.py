"""Import a file or a folder into a layer. Its content tells which kind it is."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from memwiki import limits
from memwiki.errors import MemwikiError, Notify, UsageError, quiet
from memwiki.publish.changeset import Changeset, by_path
from memwiki.publish.listings import is_too_large
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer, writing
from memwiki.store.files import read_limited
from memwiki.store.journal import Change
from memwiki.store.layers import Layer, make_layer
from memwiki.store.settings import load_configuration
from memwiki.store.workspace import global_workspace
from memwiki.text.encoding import decode
from memwiki.text.prose import counted
from memwiki.transfer.archive import Archive, from_json, is_archive
from memwiki.transfer.markdown_files import MarkdownImport
from memwiki.transfer.markdown_folder import (
    MarkdownFolder,
    read_folder,
    split_personal,
)
from memwiki.transfer.restore import restore


class Imported(NamedTuple):
    scope: str
    changes: list[Change]
    agent_files: list[str]
    writer: Writer | None


def import_into(
    layer: Layer, path: Path, notify: Notify, *, scope_given: bool, dry_run: bool
) -> list[Imported]:
    """An agent's notes about the person go to the user layer, not to the team."""
    workspace = layer.workspace
    if not path.exists():
        raise MemwikiError(f"No such file or folder: {path}")
    data = b"" if path.is_dir() else read_limited(path, limits.JSON_DUMP_BYTES) or b""
    archive = from_json(data, str(path)) if is_archive(data) else None
    if not archive and path.suffix.lower() != ".md" and _is_json(data):
        raise MemwikiError(
            f"{path} is JSON, but not a memwiki export. For observations, use `ingest --from`."
        )
    if archive and archive.scope != "project" == layer.scope and not scope_given:
        raise UsageError(
            f"{path} is an export of the {archive.scope} layer, which is private.\n"
            f"Pass --scope {archive.scope}, or --scope project to share it with the team."
        )
    if archive:
        return [_import(layer, archive, notify, dry_run)]
    redactor = load_configuration(workspace, quiet).redactor
    folder = read_folder(path.resolve(), workspace, redactor, notify)
    if layer.scope != "project" or (scope_given and path.is_file()):
        return [_import(layer, folder, notify, dry_run)]
    parts = zip((layer, Layer("user", global_workspace())), split_personal(folder), strict=True)
    return [_import(into, part, notify, dry_run) for into, part in parts if part.notes]


def _import(
    layer: Layer, source: Archive | MarkdownFolder, notify: Notify, dry_run: bool
) -> Imported:
    workspace = layer.workspace
    configuration = load_configuration(workspace, notify)
    changeset = Changeset(workspace, partial(workspace.read, any_size=True))

    def fill() -> tuple[bool, list[str]]:
        if isinstance(source, Archive):
            return restore(changeset, source, notify), []
        return False, MarkdownImport(changeset, source, configuration.redactor, notify).run()

    if dry_run:
        fill()
        return Imported(layer.scope, by_path(changeset.changes()), [], None)
    make_layer(layer)
    with writing(workspace, "import", notify, configuration) as writer:
        is_exact, agent_files = fill()
        changes = by_path(changeset.changes())
        large = [change.path for change in changes if is_too_large(change)]
        if count := len(changes) - len(large):
            changeset.describe(f"import {counted(count, 'file')}")
        if is_exact:
            changeset.log.clear()
        publish(writer, changeset, commit="now" if count else "never")
    for name in large:
        notify(f"{name} is large: it was written, and is not committed.")
    return Imported(layer.scope, changes, agent_files, writer)


def _is_json(data: bytes) -> bool:
    return "".join(decode(data[:400])[0].split()).startswith(('{"', "[{", "{}", "[]"))
