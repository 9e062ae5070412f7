"""What became of the lines that have a claim's words. Short of deletion, that is only a hint."""

from collections.abc import Sequence

from memwiki.drift.source_file import CODE
from memwiki.drift.trail import Change, Trail


def wording_change(trail: Trail, sources: Sequence[str]) -> Change | None:
    """Tell what became of the lines with a claim's words. Short of deletion, that is a hint.

    `sources` are the files of the claim's evidence.
    """
    lines, weight = trail.anchors.wording, trail.anchors.weight
    lost = [line for line in lines if not trail.lives_on(line)]
    share = sum(map(weight, lost)) / sum(map(weight, lines)) if lost else 0
    if share < 0.5:
        return None
    commit, since = trail.since(lost[0])
    is_deleted, path = _was_deleted(trail, sources), lost[0].file.path
    cause = f"its code in `{path}` was deleted" if is_deleted else f"its lines in `{path}` changed"
    return Change(is_deleted, f"{cause} {since}", lost[0], commit=commit)


def _was_deleted(trail: Trail, sources: Sequence[str]) -> bool:
    """Code, and no mere comment, had its words. All such files went, and nothing moved."""
    versions, anchors = trail.versions, trail.anchors
    in_code = [line for line in anchors.wording if line.rank == CODE]
    files = [file.path for file in anchors.files if file.path in sources]
    return (
        any(len(anchors.terms_on(line)) > 2 for line in in_code)
        and bool(files)
        and all(versions.deletion_of(versions.followed(path)) is not None for path in files)
        and not any(map(trail.lives_on, in_code))
    )
