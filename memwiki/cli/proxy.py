from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from memwiki.cli.options import Folder, Global, Port
from memwiki.cli.output import notify, say
from memwiki.cli.values import workspace_of
from memwiki.errors import UsageError

DEFAULT_PORT = 37800


def run(
    upstream: Annotated[
        str | None,
        Option(metavar="URL", help="The model server, such as https://api.openai.com/v1."),
    ] = None,
    users: Annotated[
        Path | None, Option(metavar="FILE", help="Serve the people in this file, each by a token.")
    ] = None,
    name: Annotated[
        str | None,
        Option("--new-token", metavar="NAME", help="With --users: print a new token, and exit."),
    ] = None,
    port: Port = DEFAULT_PORT,
    folder: Folder = None,
    use_global: Global = False,
) -> None:
    """Give memory to an OpenAI or Anthropic client, by standing between it and its server."""
    from memwiki.fronts.loopback import Hosts, address_of, listen, require_web_extra, serve

    file = users and users.expanduser().absolute()
    if name is not None:
        _print_a_token(file, name, folder)
        return
    if not upstream:
        raise UsageError("Pass --upstream URL, the address of the model server.")
    if file and (use_global or folder):
        raise UsageError("With --users, the file names the projects. Leave out -C and --global.")
    require_web_extra("proxy")
    from memwiki.fronts.proxy.app import Proxy
    from memwiki.fronts.proxy.team import TeamProxy
    from memwiki.fronts.proxy.upstream import Upstream

    server = Upstream(upstream, port)
    with listen(port) as listener:
        proxy: TeamProxy | Proxy
        hosts: Hosts | None = None
        if file:
            proxy = TeamProxy(file, server, notify)
            hosts, whose = proxy.hosts, f"for the people in {file}"
        else:
            proxy = Proxy(workspace := workspace_of(folder, use_global), server, notify)
            whose = f"with the memory in {workspace.wiki}"
        with closing(proxy):
            own = address_of(listener)
            say(f"OPENAI_BASE_URL={own}/v1\nANTHROPIC_BASE_URL={own}")
            notify(f"Passing requests to {server.url}, {whose}.")
            serve(proxy, listener, has_pages=False, hosts=hosts)


def _print_a_token(file: Path | None, name: str, folder: Path | None) -> None:
    from memwiki.fronts.proxy.users import new_token, read_users

    if not file:
        raise UsageError("--new-token needs --users FILE.")
    is_known = file.exists() and name in read_users(file).users
    say(new_token(file, name, None if is_known and not folder else workspace_of(folder, False)))
    notify(f"Give this token to {name}. It is not shown again: {file} has only its hash.")
