"""The file of `proxy --users`: who may call, with which projects. Of a token it has the hash."""

import hashlib
import hmac
import secrets
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from memwiki.errors import MemwikiError
from memwiki.store.files import read_json_object, write_json
from memwiki.store.workspace import Person, Workspace

_Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,62}$")]
"""It names a folder, also where letter case tells none apart."""
# A misspelt `enabled` must not leave someone switched on.
_STRICT = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class User(BaseModel):
    model_config = _STRICT
    token_sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    projects: Annotated[dict[str, str], Field(min_length=1)]
    """A name leads to its folder. The first is for a request that names none."""
    home: str = ""
    enabled: bool = True


class Users(BaseModel):
    model_config = _STRICT
    hosts: list[str] = []
    users: dict[_Name, User] = {}

    def holder_of(self, token: str) -> str:
        """The name is empty where the token is nobody's."""
        given = _hash(token)
        hashes = ((name, user.token_sha256) for name, user in self.users.items() if token)
        return next((name for name, known in hashes if hmac.compare_digest(known, given)), "")

    def person(self, name: str, file: Path) -> Person:
        return Person(name, folder_named(self.users[name].home or f"homes/{name}", file))


def folder_named(written: str, file: Path) -> Path:
    try:
        return (file.parent / Path(written).expanduser()).resolve()
    except (RuntimeError, ValueError, OSError):
        raise MemwikiError(f"{file}: {written!r} cannot be a folder.") from None


def _hash(token: str) -> str:
    """A token is random and long, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _checked(values: object, file: Path) -> Users:
    try:
        users = Users.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]  # not its input, which may be a token
        raise MemwikiError(f"{file}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    for user in users.users.values():
        for written in user.projects.values():
            folder_named(written, file)
    homes = {users.person(name, file).home for name in users.users}
    if len(users.users) > min(len(homes), len({u.token_sha256 for u in users.users.values()})):
        raise MemwikiError(f"{file}: two users have the same token or the same home.")
    return users


def read_users(file: Path) -> Users:
    if not file.is_file():
        raise MemwikiError(f"No such file: {file}\n`--new-token NAME` makes it, with a first user.")
    return _checked(read_json_object(file), file)


def new_token(file: Path, name: str, project: Workspace | None) -> str:
    """Any earlier one stops working. `project` is added to the user's."""
    values, token = read_json_object(file), f"mw_{secrets.token_urlsafe(32)}"
    user = values.setdefault("users", {}).setdefault(name, {})
    user["tokenSha256"] = _hash(token)
    if project:
        user.setdefault("projects", {}).setdefault(project.project, str(project.root))
    _checked(values, file)
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        file.touch(0o600)
    write_json(file, values)
    return token
