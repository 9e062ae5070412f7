"""The semantic channel. It is off unless set, and when it fails keyword search still answers."""

import sqlite3
from collections.abc import Sequence

from memwiki.errors import MemwikiError, Notify
from memwiki.index import statements
from memwiki.index.database import Index
from memwiki.index.schema import ChunkRow
from memwiki.index.search import Among
from memwiki.store.files import unchecked_setting
from memwiki.store.workspace import Workspace, user_folder


def similar_chunks(
    index: Index, text: str, limit: int, among: Among, notify: Notify
) -> list[tuple[ChunkRow, float]]:
    """Best first, each with how far its similarity lies above the wiki's median."""
    try:
        if not text.strip() or not _may_be_on(index.workspace):
            return []
        found = _search(index, text, limit, among, notify)
    except (MemwikiError, OSError, ImportError) as error:
        notify(f"Searching by keyword only: {error}")
        return []
    chunks = statements.by_id(index, found)
    return [(chunks[chunk], margin) for chunk, margin in found.items()]


def _may_be_on(workspace: Workspace) -> bool:
    files = (folder / "config.json" for folder in (workspace.local, user_folder()))
    return any(unchecked_setting(file, "embeddings") for file in files)


def _search(index: Index, text: str, limit: int, among: Among, notify: Notify) -> dict[int, float]:
    from memwiki.index.vectors import nearest
    from memwiki.llm.embeddings import embedder_for
    from memwiki.store.settings import load_configuration

    workspace = index.workspace
    settings, _, redactor = load_configuration(workspace, notify)
    if not settings.embeddings:
        return {}

    name, embed = embedder_for(settings.embeddings, settings)

    def embed_redacted(texts: Sequence[str]) -> Sequence[Sequence[float]]:
        return embed([redactor.text(passage) or "-" for passage in texts])

    try:
        return nearest(index, name, embed_redacted, text, limit, among, notify)
    except sqlite3.Error as error:
        raise MemwikiError(f"the vector cache cannot be used: {error}") from None
