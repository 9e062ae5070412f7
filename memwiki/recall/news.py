"""The one line that a person sees at a session's start: what is wrong, or a rule that is new."""

from contextlib import suppress

from memwiki.index import rule_records, statements
from memwiki.index.schema import ChunkRow
from memwiki.recall.for_the_user import what_is_wrong
from memwiki.recall.memory import Memory
from memwiki.store import notices
from memwiki.text.prose import shorten

_LONGEST = 160


def news_for_the_person(memory: Memory) -> str:
    """Each rule and dispute is news once on a machine."""
    home = memory.home.index
    if wrong := what_is_wrong(home):
        return f"memwiki: {shorten(wrong.removeprefix('memwiki '), 3 * _LONGEST)}"
    learnt, disputing = dict[str, ChunkRow](), dict[str, ChunkRow]()
    for layer in memory.layers:
        contested = rule_records.contested(layer.index)
        for rule in statements.rules(layer.index):
            if rule.claim in contested:
                disputing[rule.claim] = rule
            elif (layer is memory.home or rule.is_personal_rule) and not rule.is_human:
                learnt |= {rule.claim: rule} if layer.is_judged(rule) else {}
    seen = notices.rules_announced(workspace := memory.here or home.workspace)
    for rules, opening in (
        (disputing, ": a kept rule is disputed by"),
        (learnt, " learnt a rule:"),
    ):
        if new := [rule for claim, rule in rules.items() if claim not in seen]:
            with suppress(OSError):
                notices.note_announced(workspace, seen | rules.keys())
            more = f" and {len(new) - 1} more." if new[1:] else ""
            return f"memwiki{opening} “{shorten(new[0].text, _LONGEST)}”{more} See `memwiki rules`."
    return ""
