"""A search's results: the best statement of each page, and the best window of each conversation."""

from typing import NamedTuple

from memwiki.errors import Notify, UsageError
from memwiki.index import schema
from memwiki.recall.memory import Memory
from memwiki.recall.ranking import Match, Question, Search, check_against_the_code, ranked
from memwiki.recall.said import Said
from memwiki.wiki.names import FOLDERS, TYPES
from memwiki.wiki.sessions import SPEAKERS

DEFAULT_LIMIT = 10


class Result(NamedTuple):
    match: Match
    address: str
    """The page's path; before it the layer, where the path alone may lead to another."""
    snippet: str

    @property
    def title(self) -> str:
        return self.match.page.title

    def as_json(self) -> dict[str, object]:
        layer, page, _, score, _ = self.match
        named = {"slug": self.address, "title": page.title, "type": page.type or "other"}
        return {**named, "score": round(score, 4), "snippet": self.snippet, "layer": layer.scope}


def page_type_named(name: str | None) -> str:
    """A type, also by its folder's name or in another case. Nothing stands for all."""
    wanted = (name or "").strip().lower()
    if (wanted := TYPES.get(wanted, wanted)) not in ("", *FOLDERS):
        raise UsageError(f"The type `{name}` is not one of {', '.join(FOLDERS)}.")
    return wanted


def search(
    memory: Memory, text: str, notify: Notify, page_type: str, limit: int, by_meaning: bool = True
) -> list[Result | Said]:
    how = Search(page_type=page_type, depth=max(Search().depth, 2 * limit), by_meaning=by_meaning)
    found = ranked(memory, Question(memory, text, how, notify), how, notify)
    pages = {(one.layer, one.page.id) for one in found if isinstance(one, Match)}
    best: dict[object, Match | Said] = {}
    for one in found:
        if len(best) == limit:
            break
        if isinstance(one, Said):
            best.setdefault(one.window.conversation, one)
        elif (place := _place_of(one)) not in best:
            winner = one.layer.overruled_by(one.chunk)
            best |= {} if winner and (winner[0], winner[1].id) in pages else {place: one}
    check_against_the_code(memory, best.values())
    return [one if isinstance(one, Said) else result_of(memory, one) for one in best.values()]


def _place_of(match: Match) -> object:
    """Two layers may have the same session."""
    return match.page.path if match.page.type == "session" else (match.layer, match.page.id)


def result_of(memory: Memory, match: Match) -> Result:
    layer, page, chunk, *_ = match
    address = page.path
    if layer is not memory.home:
        from memwiki.recall.pages import address_of

        address = address_of(memory, layer, page)
    if winner := layer.overruled_by(chunk):
        opening = f"Overruled by the {winner[0].scope} layer: "
    elif chunk.standing == schema.SUPERSEDED:
        opening = "Superseded: "
    else:
        opening = f"{doubt} " if (doubt := why_not_told(match)) else ""
    return Result(match, address, opening + chunk.text + layer.mark(chunk))


def why_not_told(match: Match) -> str:
    """A label for what nobody judged. Empty for anything else."""
    layer, _, chunk, *_ = match
    if chunk.meaning in SPEAKERS:
        return f"Said by {chunk.meaning} on {chunk.date}:"
    if layer.is_judged(chunk):
        return ""
    if chunk.standing == schema.EVIDENCE:
        return f"Said on {chunk.date}:"
    return "Proposed as a rule:" if chunk.meaning == "rules" else "Proposed:"
