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
    """The hashes of what `forget --matching` took out, here or on any branch of this clone."""
    files = (workspace.wiki / MARKS_FILE, workspace.forgotten_here)
    found = (
        read_limited(file, limits.JSON_DUMP_BYTES) or b"" for file in files if not file.is_symlink()
    )
    bans = (ban for data in found for ban in re.findall(rb'"ban": ?"(\d{1,4}:\w+)', data))
    return sorted({ban.decode() for ban in bans})


def privacy_rules(project: Workspace | None) -> list[list[str]]:
    """Patterns, excluded paths and bans, for a read, which has no time to validate settings."""
    files = [user_folder() / "config.json"]
    files += [project.wiki / TEAM_FILE, project.local / "config.json"] if project else []
    return [
        *(
            [str(rule) for file in files for rule in unchecked_setting(file, name)]
            for name in ("redactionPatterns", "excludePaths")
        ),
        bans_of(project) if project else [],
    ]


def quick_redactor(project: Workspace | None) -> "Redactor":
    from memwiki.privacy.redactor import Redactor

    try:
        return Redactor(*privacy_rules(project))
    except re.error as error:
        raise MemwikiError(f"`redactionPatterns` has a bad pattern: {error}") from None


def misspelt_privacy_setting(workspace: Workspace, *, of_the_team_too: bool = True) -> str:
    """It would be ignored, and what it keeps out be sent. The way on is in a second line."""
    from difflib import get_close_matches

    files = dict.fromkeys(
        [user_folder() / "config.json", workspace.local / "config.json"], _PRIVATE
    )
    files |= {workspace.wiki / TEAM_FILE: _PRIVATE_OF_A_TEAM} if of_the_team_too else {}
    meant = {name.lower(): name for name in (*_PRIVATE, *_PRIVATE_OF_A_TEAM)}
    for file, names in files.items():
        with suppress(MemwikiError):  # a file that cannot be read stops every run anyway
            for key in (key for key in read_json_object(file) if not key.startswith(("$", "//"))):
                folded = setting_key(key)
                close = get_close_matches(folded, meant, 1, 0.7)
                close = close or [
                    name for name in meant if name[:5] == folded[:5] in ("exclu", "redac")
                ]
                if close and meant.get(folded) not in names:
                    name = meant[close[0]]
                    way = (
                        f"Rename it to `{name}`"
                        if name in names
                        else f"Move `{name}` to its own file"
                    )
                    return (
                        f"memwiki sends nothing by itself, since {file} has the unknown setting "
                        f"`{re.sub(r'[^A-Za-z_ -]', '', key)[:40]}`.\n{way}, or take it out."
                    )
    return ""
