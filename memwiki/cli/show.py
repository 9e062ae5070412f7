from typing import Annotated

from typer import Option

from memwiki.cli.options import Agent, Folder, Global, Json, PageName, Scope
from memwiki.cli.output import notify, say, say_json
from memwiki.cli.values import stack_of
from memwiki.conversations.store import name_in
from memwiki.recall.memory import Memory, with_memory
from memwiki.recall.pages import locate, page_text, read_page
from memwiki.recall.said import LAYER, read_conversation
from memwiki.recall.why import Reason, reasons


def run(
    page: PageName,
    why: Annotated[bool, Option("--why", help="Show each claim's evidence and history.")] = False,
    scope: Scope = None,
    agent: Agent = None,
    as_json: Json = False,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Print a page, or a conversation that `query` found."""

    def show(memory: Memory) -> None:
        if name := name_in(page):
            said = read_conversation(memory.home.index, memory.projects, name)
            about = {"slug": page, "title": said.title, "layer": LAYER, "text": said.text}
            say_json(about) if as_json else say(said.text.rstrip())
            return
        layer, found = locate(memory, page)[0]
        claims = reasons(layer.index, found) if why else []
        if as_json:
            listed = [r._asdict() | {"evidence": [s._asdict() for s in r.evidence]} for r in claims]
            more = {"claims": listed} if why else {"text": page_text(layer.index, found)}
            say_json({"slug": found.path, "title": found.title, "layer": layer.scope, **more})
        elif why:
            say("\n\n".join([f"{found.path}: {found.title}", *map(_explained, claims)]))
        else:
            text, warnings = read_page(memory, page)
            say(text.rstrip())
            for warning in warnings:
                notify(warning)

    with_memory(stack_of(folder, use_global, agent, scope), notify, show)


def _explained(reason: Reason) -> str:
    lines = [f"Superseded: {reason.text}" if reason.superseded else reason.text]
    if reason.by_hand:
        lines.append("  reworded by hand" if reason.claim else "  written by hand")
    for source in reason.evidence:
        commit = f"commit {source.commit}" if source.commit else "not committed"
        lines.append(
            f"  {source.at[:10]} “{source.title}” in {source.session} ({source.editor}, {commit})"
        )
        lines += [f"    {said['speaker']}: {said['text']}" for said in source.passages]
    lines += [f"  replaced: {text}" for text in reason.replaced]
    doubts = {"drifted": reason.drifted, "changed": reason.changed}
    lines += [f"  {level}: {cause}" for level, cause in doubts.items() if cause]
    return "\n".join(lines)
