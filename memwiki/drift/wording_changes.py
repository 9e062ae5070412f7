"""What became of the lines that have a claim's words. Short of deletion, that is only a hint."""

from collections.abc import Sequence

from memwiki.drift.anchors import Line
from memwiki.drift.mentions import Mentions
from memwiki.drift.source_file import CODE, TEST
from memwiki.drift.trail import Change, Trail


def wording_change(trail: Trail, mentions: Mentions, sources: Sequence[str]) -> Change | None:
    """`sources` are the files of the claim's evidence."""
    lines, weight = trail.anchors.wording, trail.anchors.weight
    lost = [line for line in lines if not trail.lives_on(line)]
    share = sum(map(weight, lost)) / sum(map(weight, lines)) if lost else 0
    if share < (0.3 if mentions.is_exhaustive else 0.5):
        return _lost_word(trail) or (_additions(trail) if mentions.is_exhaustive else None)
    commit, since = trail.since(lost[0])
    is_deleted, path = _was_deleted(trail, sources), lost[0].file.path
    cause = f"its code in `{path}` was deleted" if is_deleted else f"its lines in `{path}` changed"
    return Change(is_deleted, f"{cause} {since}", lost[0], commit=commit)


def _was_deleted(trail: Trail, sources: Sequence[str]) -> bool:
    """Code, and no mere comment, had its words. All such files went, and nothing moved."""
    versions, anchors = trail.versions, trail.anchors
    in_code = [line for line in anchors.wording if line.file.rank_at(line.number) == CODE]
    files = [file.path for file in anchors.files if file.path in sources]
    return (
        any(len(anchors.terms_on(line)) > 2 for line in in_code)
        and bool(files)
        and all(versions.deletion_of(versions.followed(path)) is not None for path in files)
        and not any(map(trail.lives_on, in_code))
    )


def _lost_word(trail: Trail) -> Change | None:
    """A word that the code had, such as a library's name, is in none of the files around."""
    for term, line in trail.anchors.terms_in_code.items():
        if not any(file.wording(term) for file in trail.near(line)):
            commit, since = trail.since(line)
            cause = f"its lines in `{line.file.path}` changed {since}"
            return Change(False, cause, line, commit=commit)
    return None


def _additions(trail: Trail) -> Change | None:
    """A claim that counts, or rules something out, is undone by a new line beside its own."""
    for line in trail.anchors.wording:
        file = trail.versions.today(trail.versions.followed(line.file.path))
        has_grown = file.rank != TEST and len(file.lines) != len(line.file.lines)
        if not has_grown or file.lines.count(line.text) != 1:
            continue
        at = file.lines.index(line.text)
        for new in (Line(file, n) for n in (at + 1, at - 1) if 0 <= n < len(file.lines)):
            is_new = new.text and new.text not in line.file.line_set
            if is_new and file.rank_at(new.number) == file.rank:
                return Change(False, f"`{file.path}` has new lines beside its own", line, new)
    return None
