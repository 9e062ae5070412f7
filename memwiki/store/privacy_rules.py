"""The settings that keep something private, read without validating all the others."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from memwiki import limits
from memwiki.errors import MemwikiError
from memwiki.store.files import read_json_object, read_limited, unchecked_setting
from memwiki.store.workspace import Workspace, user_folder
from memwiki.text.words import setting_key
from memwiki.wiki.names import MARKS_FILE, TEAM_FILE

if TYPE_CHECKING:
    from memwiki.privacy.redactor import Redactor

_PRIVATE = ("excludePaths", "redactionPatterns", "conversationDays", "proxyDenyClients")
_PRIVATE_OF_A_TEAM = ("excludePaths", "redactionPatterns", "retentionDays", "allowPersonalData")


def bans_of(workspace: Workspace) -> list[str]:
    """Give the hashes of what `forget --matching` took out, on any branch of this clone."""
    bans: set[bytes] = set()
    for file in (workspace.wiki / MARKS_FILE, workspace.forgotten_here):
        if not file.is_symlink():
            data = read_limited(file, limits.JSON_DUMP_BYTES) or b""
            bans.update(re.findall(rb'"ban": ?"(\d{1,4}:\w+)', data))
    return sorted(ban.decode() for ban in bans)


def privacy_rules(project: Workspace | None) -> list[list[str]]:
    """Give patterns, excluded paths and bans. A read has no time to validate all settings."""
    files = [user_folder() / "config.json"]
    files += [project.wiki / TEAM_FILE, project.local / "config.json"] if project else []
    patterns, paths = (
        [str(rule) for file in files for rule in unchecked_setting(file, name)]
        for name in ("redactionPatterns", "excludePaths")
    )
    return [patterns, paths, bans_of(project) if project else []]


def quick_redactor(project: Workspace | None) -> "Redactor":
    from memwiki.privacy.redactor import Redactor

    try:
        return Redactor(*privacy_rules(project))
    except re.error as error:
        raise MemwikiError(f"`redactionPatterns` has a bad pattern: {error}") from None


def misspelt_privacy_setting(workspace: Workspace, *, of_the_team_too: bool = True) -> str:
    """It would be ignored, and what it keeps out be sent. The way on is in a second line."""
    files = {user_folder() / "config.json": _PRIVATE, workspace.local / "config.json": _PRIVATE}
    if of_the_team_too:
        files[workspace.wiki / TEAM_FILE] = _PRIVATE_OF_A_TEAM
    for file, names in files.items():
        with suppress(MemwikiError):  # a file that cannot be read stops every run anyway
            for key in read_json_object(file):
                name = _privacy_setting_like(key)
                if not name or (name in names and name.lower() == setting_key(key)):
                    continue
                rename, move = f"Rename it to `{name}`", f"Move `{name}` to its own file"
                way = rename if name in names else move
                return (
                    f"memwiki sends nothing by itself, since {file} has the unknown setting "
                    f"`{re.sub(r'[^A-Za-z_ -]', '', key)[:40]}`.\n{way}, or take it out."
                )
    return ""


def _privacy_setting_like(key: str) -> str:
    from difflib import get_close_matches

    names, folded = {n.lower(): n for n in (*_PRIVATE, *_PRIVATE_OF_A_TEAM)}, setting_key(key)
    close = get_close_matches(folded, names, 1, 0.7)
    close += [name for name in names if name[:5] == folded[:5] in ("exclu", "redac")]
    return names[close[0]] if close and not key.startswith(("$", "//")) else ""
