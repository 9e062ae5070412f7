"""The parts of the manual that are generated from the code. `make docs` writes them."""

import ast
import inspect
import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

from pydantic.alias_generators import to_camel
from typer.main import get_command

from memwiki import config
from memwiki.cli.app import build_app

DOCS = Path(__file__).parents[1] / "docs"
_REGION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)", re.DOTALL)
_EVERYWHERE = re.compile(r"(?m)^  (?:-C DIR|--global|(?:-h, )?--help)  .*\n?")
_OPTION = re.compile(r"(?m)^  (--\S+(?: [A-Z]+)?)  +(.*)\n")


def _commands():
    app = get_command(build_app())
    parent = app.context_class(app, info_name="memwiki", terminal_width=98, max_content_width=98)
    helps = {
        name: _EVERYWHERE.sub("", command.get_help(command.context_class(command, parent, name)))
        for name, command in app.commands.items()
        if not command.hidden
    }
    uses = Counter(option for text in helps.values() for option in _OPTION.findall(text))
    shared = [option for option, count in uses.items() if count > 3]
    yield "Several commands share these options:\n\n```text\n"
    yield "".join(f"{flag:14}{meaning}\n" for flag, meaning in shared) + "```\n\n"
    for name, text in helps.items():
        also = [option[0].split()[0] for option in _OPTION.findall(text) if option in shared]
        text = _OPTION.sub(lambda row: "" if row.groups() in shared else row[0], text).rstrip()
        text = f"{text}\n  {', '.join(also)}" if also else text.removesuffix("Options:").rstrip()
        text = re.sub(r"Usage: | \[OPTIONS\]|(?m:^(?:Options|Arguments):\n)", "", text)
        yield f"## {name}\n\n```text\n{text}\n```\n\n"


def _settings(model):
    meanings = {}
    for owner in (model, config._Privacy):
        for field, after in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                meanings[field.target.id] = " ".join(after.value.value.split())
    assert meanings.keys() == model.model_fields.keys(), "each setting needs a docstring"
    yield "| Key | Default | Meaning |\n| --- | --- | --- |\n"
    for name, meaning in meanings.items():
        default = model.model_fields[name].default
        shown = "" if default in (None, "", [], {}) else f"`{json.dumps(default)}`"
        yield f"| `{to_camel(name)}` | {shown} | {meaning} |\n"


def regenerated(page):
    def fill(found):
        parts = _commands() if found[2] == "commands" else _settings(getattr(config, found[2]))
        return found[1] + "".join(parts)

    return _REGION.sub(fill, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(regenerated(page), "utf-8")
