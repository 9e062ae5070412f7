"""Merge a commit into the wiki's branch: all of it, or nothing and the reason."""

from memwiki.errors import MemwikiError
from memwiki.git.merge import Clash, merge_commits
from memwiki.git.run import PLAIN_LOG, literal
from memwiki.git.wiki_repository import GitRefusedError, WikiRepository
from memwiki.index.database import open_index
from memwiki.publish.returned import remove_returned
from memwiki.publish.writer import Writer
from memwiki.store.workspace import is_page
from memwiki.text.prose import shorten
from memwiki.wiki.claims import without_markers

_CLASHES_SHOWN = 10


class ClashError(MemwikiError):
    pass


def take_in(writer: Writer, repository: WikiRepository, theirs: str, name: str) -> None:
    """`name` is what a person would call `theirs` in `git merge`."""
    ours, message = repository.head(), f"{writer.commit_prefix} sync with {name}".strip()
    merged, clashes = merge_commits(repository, ours, theirs, message)
    if clashes:
        is_related = not repository.git("merge-base", ours, theirs).code
        command = f"git -C {repository.wiki} merge {name}"
        command += "" if is_related else " --allow-unrelated-histories"
        places = [_described(writer, repository, clash, theirs) for clash in clashes]
        raise ClashError(
            f"Two people changed the same line, so {name} was not merged.\n"
            + "".join(places[:_CLASHES_SHOWN])
            + f"Make your line the same as theirs. Or run `{command}` and edit the marked lines. "
            "Then run `memwiki sync`."
        )
    if merged == ours:
        return
    try:
        repository.advance_to(merged)
    except GitRefusedError as error:
        raise GitRefusedError(f"{name} was not merged. Git said:\n{error}") from None
    if ours and merged != theirs:  # both may have ingested what one of them has deleted since
        changed = {*repository.paths_in(ours, merged), *repository.paths_in(theirs, merged)}
        deleted = [p for p in changed if is_page(p) and not (repository.wiki / p).exists()]
        with open_index(writer.workspace, writer.notify) as index:
            remove_returned(writer, index, deleted)


def _described(writer: Writer, repository: WikiRepository, clash: Clash, theirs: str) -> str:
    place = f"{repository.wiki / clash.path}:{clash.line}\n"
    if not clash.ours and not clash.theirs:
        return place
    wrote = [f"-S{clash.theirs}"] if clash.theirs else []
    asked = ("-n1", "--format=%an", *wrote, theirs, "--", literal(clash.path))
    sides = {"you": clash.ours, repository.git(*PLAIN_LOG, *asked).text or "they": clash.theirs}
    redactor = writer.configuration.redactor
    return place + "".join(
        f"  {who}: {shorten(redactor.text(without_markers(line)), 200) or '(deleted it)'}\n"
        for who, line in sides.items()
    )
