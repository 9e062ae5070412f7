"""The remote of a wiki on its own branch: the only place where memwiki's git uses the network."""

import os
import re
from pathlib import Path

from memwiki.errors import MemwikiError
from memwiki.git.folders import OWN_BRANCH
from memwiki.git.run import NO_ANSWER, GitResult, at_a_terminal, run_git
from memwiki.wiki.names import TEAM_FILE

BRANCH = f"refs/heads/{OWN_BRANCH}"
FETCHED = f"refs/remotes/origin/{OWN_BRANCH}"
SHARED = "refs/memwiki/shared"
"""This is the newest commit that the remote is known to have had. A fetch by hand leaves it."""
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_HOW_TO_CONNECT = r"^(credential\.|http\.|url\.|core\.sshcommand$|ssh\.variant$)"
_UNATTENDED_SECONDS, _LOOK_SECONDS = 300, 10


class RemoteError(MemwikiError):
    pass


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def setting(folder: Path, name: str) -> str:
    return run_git(folder, "config", name).text


def commit_at(folder: Path, ref: str) -> str:
    return run_git(folder, "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}").text


def is_a_wiki(folder: Path, commit: str) -> bool:
    """A branch of the code may be called memwiki too."""
    return not run_git(folder, "cat-file", "-e", f"{commit}:{TEAM_FILE}").code


def absolute(url: str, start: Path) -> str:
    return url if re.match(r"[^/]+:|~", url) else str((start / url).resolve())


def usual_remote(code: Path) -> str:
    """Name the code's `origin`, or its only remote."""
    names = run_git(code, "remote").text.split()
    if len(names) == 1:
        return names[0]
    return "origin" if "origin" in names else ""


def remote_with_a_wiki(code: Path) -> str:
    """Name the code's remote that has the branch, and ask nobody for a password."""
    usual = usual_remote(code)
    for name in dict.fromkeys([usual, *run_git(code, "remote").text.split()]):
        if name and is_a_wiki(code, f"refs/remotes/{name}/{OWN_BRANCH}"):
            return name
    if not usual:
        return ""
    found = _without_asking(code, "ls-remote", "--", usual, BRANCH, seconds=_LOOK_SECONDS)
    if found.code:
        raise RemoteError(_cause(found))
    if not (commit := found.text.partition("\t")[0]):
        return ""
    if not commit_at(code, commit):
        _without_asking(code, "fetch", "--quiet", "--no-tags", "--refmap=", "--", usual, BRANCH)
    return usual if is_a_wiki(code, commit) else ""


def _without_asking(
    folder: Path,
    *arguments: str,
    seconds: float = _UNATTENDED_SECONDS,
    variables: dict[str, str] | None = None,
) -> GitResult:
    variables = _NO_PROMPTS | (variables or {})
    return run_git(folder, *arguments, seconds=seconds, variables=variables, may_ask=False)


def _cause(result: GitResult) -> str:
    return "it did not answer in time" if result is NO_ANSWER else without_passwords(result.cause)


class Remote:
    """It is named in the wiki's own git config, which no commit can change."""

    def __init__(self, wiki: Path, code: Path, *, may_ask: bool) -> None:
        self._wiki, self._code, self._may_ask = wiki, code, may_ask and at_a_terminal()
        self.url = setting(wiki, "remote.origin.url")

    def __str__(self) -> str:
        return without_passwords(self.url)

    def point_at(self, url: str, push_url: str = "", follows: str = "") -> None:
        """`follows` names the remote of the code that these addresses are from."""
        if url != self.url:
            self._replace(url)
        for key, value in (("pushurl", push_url), ("memwikiFollows", follows)):
            if value != setting(self._wiki, key := f"remote.origin.{key}"):
                self._git("config", *([key, value] if value else ["--unset", key]))

    def _replace(self, url: str) -> None:
        self._git("remote", "remove", "origin")
        self._git("update-ref", "-d", SHARED)
        added = self._git("remote", "add", "--no-tags", "-t", OWN_BRANCH, "--", "origin", url)
        if added.code:
            raise RemoteError(f"git will not take that remote: {_cause(added)}")
        self._git("config", f"branch.{OWN_BRANCH}.remote", "origin")
        self._git("config", f"branch.{OWN_BRANCH}.merge", BRANCH)
        self.url = url

    def follow_the_code(self, name: str = "") -> None:
        """Unless `--remote` chose one, take the code's remote of that name, or its usual one."""
        followed = setting(self._wiki, "remote.origin.memwikiFollows")
        if name := followed if self.url else name or usual_remote(self._code):
            url, push_url = (setting(self._code, f"remote.{name}.{k}") for k in ("url", "pushurl"))
            if url:
                push_url = absolute(push_url, self._code) if push_url else ""
                self.point_at(absolute(url, self._code), push_url, name)

    def fetch(self) -> str:
        """Give the commit that the branch is at, or nothing where the remote has no such branch."""
        found = self._connect("fetch", "--quiet", "--no-tags", "origin", f"+{BRANCH}:{FETCHED}")
        if "couldn't find remote ref" in found.err:
            self._git("update-ref", "-d", FETCHED)
            return ""
        if found.code:
            raise RemoteError(f"Cannot fetch from {self}: {_cause(found)}")
        if not is_a_wiki(self._wiki, FETCHED):
            self._git("update-ref", "-d", FETCHED)
            raise MemwikiError(
                f"The branch {OWN_BRANCH} of {self} is not a wiki: it has no {TEAM_FILE}.\n"
                "Rename that branch, or use `memwiki install --own-branch --remote URL`."
            )
        return commit_at(self._wiki, FETCHED)

    def push(self, commit: str) -> str:
        """Say why it failed, if it did."""
        done = self._connect("push", "--quiet", "--no-follow-tags", "origin", f"{commit}:{BRANCH}")
        return without_passwords(done.words or done.cause) if done.code else ""

    @property
    def was_pushed_to(self) -> bool:
        return setting(self._wiki, "remote.origin.memwikiPushed") == self.url

    def note_pushed(self) -> None:
        self._git("config", "remote.origin.memwikiPushed", self.url)

    def _git(self, *arguments: str) -> GitResult:
        return run_git(self._wiki, *arguments)

    def _connect(self, *arguments: str) -> GitResult:
        if self._may_ask:
            return run_git(self._wiki, *arguments, variables=self._borrowed_settings())
        return _without_asking(self._wiki, *arguments, variables=self._borrowed_settings())

    def _borrowed_settings(self) -> dict[str, str]:
        """The code's clone may have its own key or token, as in CI. No command line shows them."""
        asked = ("config", "--local", "--includes", "-z", "--get-regexp", _HOW_TO_CONNECT)
        pairs = [field.partition("\n")[::2] for field in run_git(self._code, *asked).fields]
        urls = run_git(self._code, "config", "--get-regexp", r"^remote\..*\.url$").text.split()
        if self.url not in urls:  # a header that names no host is meant for the code's
            pairs = [pair for pair in pairs if pair[0] != "http.extraheader"]
        inherited = os.environ.get("GIT_CONFIG_COUNT", "")
        first = int(inherited) if inherited.isdecimal() else 0
        variables = {"GIT_CONFIG_COUNT": str(first + len(pairs))}
        for number, (key, value) in enumerate(pairs, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables
