"""A person keeps, drops, rewords or moves a rule. The page itself records that."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from memwiki.errors import MemwikiError, Notify, UsageError
from memwiki.index.database import Index, with_index
from memwiki.index.rule_records import ENDED
from memwiki.publish.changeset import Changeset
from memwiki.publish.run import publish
from memwiki.publish.writer import Writer, writing
from memwiki.rules.listing import DROPPED, KEPT, PERSONAL, Rule
from memwiki.store.layers import Layer, make_layer
from memwiki.store.project_names import name_in_the_user_layer
from memwiki.store.workspace import Workspace, global_workspace
from memwiki.text.dates import now_ms
from memwiki.text.lines import ended
from memwiki.text.prose import counted
from memwiki.wiki import claim_edits
from memwiki.wiki.body import (
    DROPPED_RULES,
    HUMAN_MARK,
    PERSONAL_RULES,
    RULES,
    Block,
    Section,
    is_under,
)
from memwiki.wiki.chunks import items_of, rule_id
from memwiki.wiki.claims import Claim
from memwiki.wiki.heads import own_keys, required_keys
from memwiki.wiki.inert import inert
from memwiki.wiki.page import Page

_SHORTEST_ID = 4


class RuleVerdict(NamedTuple):
    rule: Rule
    state: str
    """It is KEPT or DROPPED."""
    text: str = ""
    """These are its new words."""
    changes_scope: bool = False


def rule_named(name: str, rules: Sequence[Rule]) -> Rule:
    """Find it by its id, or the start of that."""
    start = name.strip().lower()
    found = [rule for rule in rules if len(start) >= _SHORTEST_ID and rule.id.startswith(start)]
    if len(found) != 1:
        how_many = "Several rules have" if found else "No rule has"
        raise UsageError(
            f"{how_many} the id “{name[:60]}”, so nothing was changed.\n"
            "`memwiki rules` lists the ids."
        )
    return found[0]


def as_meant(verdict: RuleVerdict, rules: Sequence[Rule]) -> RuleVerdict:
    """To keep the remark that a rule no longer holds is to drop that rule."""
    remark = verdict.rule
    if verdict.state != KEPT or verdict.text or not remark.chunk.text.startswith(ENDED):
        return verdict
    return RuleVerdict(
        next((rule for rule in rules if remark.id in dict(rule.against)), remark), DROPPED
    )


def record(home: Workspace, verdicts: Sequence[RuleVerdict], notify: Notify) -> list[Writer]:
    """Nothing is written unless all of it can be."""
    user = global_workspace()

    def layers_of(verdict: RuleVerdict) -> tuple[Workspace, Workspace]:
        """Give the one that has the rule, and the one that is to."""
        own, other = (home, user) if verdict.rule.is_at_home else (user, home)
        return own, other if verdict.changes_scope else own

    touched = {layer for verdict in verdicts for layer in layers_of(verdict)}
    if user in touched:
        make_layer(Layer("user", user))
    with ExitStack() as stack:
        writers = {
            layer: stack.enter_context(writing(layer, "rules", notify, is_urgent=True))
            for layer in dict.fromkeys((home, user))  # the order in which an ingest locks them
            if layer in touched
        }
        changesets = {layer: Changeset(layer) for layer in writers}
        for verdict in verdicts:
            source, target = layers_of(verdict)
            redactor = writers[target].configuration.redactor
            text = redactor.text(verdict.text)
            if verdict.changes_scope:
                page = _project_page(changesets[target], home, notify)
                _move(
                    verdict.rule, changesets[source], page, text or redactor.text(verdict.rule.text)
                )
            else:
                _apply(changesets[source], verdict._replace(text=text))
        # A rule that moves is written to its new place first, so that a failure loses none.
        gaining = {layers_of(verdict)[1] for verdict in verdicts if verdict.changes_scope}
        for layer in sorted(writers, key=lambda layer: layer not in gaining):
            if changesets[layer].changes():
                count = sum(layer in layers_of(verdict) for verdict in verdicts)
                changesets[layer].describe(f"decide on {counted(count, 'rule')}")
                publish(writers[layer], changesets[layer])
    return list(writers.values())


def _apply(changeset: Changeset, verdict: RuleVerdict) -> None:
    rule = verdict.rule
    if rule.state == verdict.state and not verdict.text:
        return
    page = changeset.writable_page(rule.page.path)
    blocks = _blocks_of(rule, page, changeset.workspace)
    first = blocks[0]
    claim = first.claim and first.claim._replace(text=inert(verdict.text) or first.claim.text)
    if claim and verdict.state == KEPT and rule.state != DROPPED:
        claim_edits.hand_over(page, first, claim)
        return
    is_sorted = is_under(first.section, RULES) or is_under(first.section, DROPPED_RULES)
    subheadings = first.section[1:] if is_sorted else ()
    section = (DROPPED_RULES if verdict.state == DROPPED else RULES, *subheadings)
    if claim:
        claim = claim.struck_through() if verdict.state == DROPPED else claim.unstruck()
        claim_edits.hand_over(page, first, claim._replace(bullet="- "))
    _remove(page, blocks)
    _add(page, "".join(block.source for block in blocks), section)
    for remark, text in rule.against if verdict.state == DROPPED else ():
        if text.startswith(ENDED) and (block := page.find(remark)) and block.machine_claim:
            claim_edits.strike(page, block, block.machine_claim)


def _move(rule: Rule, source: Changeset, target: Page, text: str) -> None:
    """Its evidence stays where it is."""
    page = source.writable_page(rule.page.path)
    _remove(page, _blocks_of(rule, page, source.workspace))
    section = (RULES,) if rule.scope == PERSONAL else PERSONAL_RULES
    added = target.add(claim := Claim(rule.id, inert(text)), section)
    claim_edits.hand_over(target, added, added.claim or claim)


def _add(page: Page, source: str, section: Section) -> None:
    """The page is read anew, so that it knows the text for what it is."""
    page.add_item(ended(source, page.newline), section)
    page.blocks = Page(page.path, page.render()).blocks


def _remove(page: Page, blocks: Sequence[Block]) -> None:
    for block in reversed(blocks):
        if block in page.blocks:  # a blank line may have gone with its neighbour
            page.remove_with_headings(block)


def _blocks_of(rule: Rule, page: Page, layer: Workspace) -> list[Block]:
    for text, blocks in items_of(page.blocks):
        name = blocks[0].claim.id if blocks[0].claim else rule_id(text, is_global=layer.is_global)
        has_mark = any(HUMAN_MARK.search(block.source) for block in blocks)
        if name == rule.id and page.is_closed and not has_mark:
            return blocks
    raise MemwikiError(
        f"That rule is not an item of its own on {page.path}, so nothing was changed.\n"
        f"Change it with `memwiki edit {page.path.removesuffix('.md')}`."
    )


def _project_page(changeset: Changeset, home: Workspace, notify: Notify) -> Page:
    names = home.project_names
    if changeset.workspace.is_global:
        names = [name_in_the_user_layer(home)]

    def find(index: Index) -> str | None:
        return next(filter(None, (changeset.resolve(index, name) for name in names)), None)

    if path := with_index(changeset.workspace, notify, find):
        return changeset.writable_page(path)
    path = changeset.free_path("entity", names[0])
    changeset.also_name(path, names[:1])
    keys = required_keys("entity", path, names[0], now_ms())
    return changeset.create(path, keys, own_keys("entity", "repo"))
