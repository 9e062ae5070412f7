from memwiki.cli.options import Json
from memwiki.cli.output import notify, say, say_json
from memwiki.store.registry import registered

NONE_YET = "No repository is registered. Run `memwiki register` in one."


def run(as_json: Json = False) -> None:
    """List the registered repositories."""
    projects = registered()
    if as_json:
        say_json({"projects": {name: {"path": str(path)} for name, path in projects.items()}})
        return
    if not projects:
        notify(NONE_YET)
    for name, path in projects.items():
        say(f"{name}  {path}{'' if path.is_dir() else '  (missing)'}")
