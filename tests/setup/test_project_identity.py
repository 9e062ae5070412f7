"""A project is its repository: clones are one project, and namesakes are two."""

import itertools
import json
import re
import shutil
import subprocess
import sys
import unicodedata

import pytest

from memwiki.git.identity import address_of
from tests.conversations import claude_file, claude_lines, codex_lines
from tests.project import DAY, MARCH, Project, observation
from tests.scripted import ScriptedModel, claim, turns_in

FLOATS, TABS = "Never use floats for money.", "Always indent with tabs."
ZEBRA = "Billing retries the zebra export ledger three times overnight."
QUOKKA = "Billing signs the quokka report with a rotating certificate."
ACME, BOLT = "git@git.invalid:acme/api.git", "https://git.invalid/bolt/api"


def filing_all(prompt, page=None):
    """Files each sentence that a test may say, and a rule on the project's page."""
    page = page or re.match("Project: (.*)", prompt)[1]
    places = {FLOATS: (page, "Rules"), TABS: (page, "Rules")}
    return {
        "claims": [
            claim(text, "add", *places.get(text, ("Billing", "Gotchas")), short) | {"quote": text}
            for short, turn in turns_in(prompt).items()
            for text in (FLOATS, TABS, ZEBRA, QUOKKA)
            if text in turn
        ]
    }


class Machine(Project):
    """A home with agents' transcripts, and repositories around it."""

    def __init__(self, home, model):
        super().__init__(home)
        self.model, self._numbers = model, itertools.count(1)
        model.reply = filing_all

    @property
    def wiki(self):
        return self.root / ".memwiki/wiki"

    def repository(self, path, origin=None):
        (root := self.root.parent / path).mkdir(parents=True)
        made = Project(root)
        made.git("init")
        made.write(f"only-{next(self._numbers)}.py", "")
        made.commit()
        if origin:
            made.git("remote", "add", "origin", origin)
        return made

    def copy_of(self, source, path, origin=None, *flags):
        self.git("clone", *flags, source.root.as_uri(), root := self.root.parent / path)
        if origin:
            Project(root).git("remote", "set-url", "origin", origin)
        return Project(root)

    def talk(self, folder, *words, remote=None):
        """In Codex, if it is to note a remote."""
        number, steps = next(self._numbers), [("user", " ".join(words))]
        about = folder, steps, f"s{number}", MARCH + number * DAY
        if remote:
            lines = codex_lines(*about, git={"repository_url": remote})
            return self.write(f".codex/sessions/rollout-s{number}.jsonl", "".join(lines))
        return self.write(
            claude_file(self.root, folder, f"s{number}"), "".join(claude_lines(*about))
        )

    def serve(self, project):
        self.model.serve(project, sources=["claude-code", "codex"])
        return project

    def take(self, *flags):
        return self.run("ingest", "--global", *flags)

    def take_rows(self, *rows):
        return self.offline(*rows, flags=["--global"])

    def brief(self, repository):
        return repository.run("context").out


def filed_under(project):
    pages = sorted((project.wiki / "sessions").glob("*.md"))
    return [project.page(f"sessions/{page.name}").head.text("project") for page in pages]


def project_pages(project):
    pages = (project.page(f"entities/{f.name}") for f in sorted(project.wiki.glob("entities/*.md")))
    return sorted(page.title for page in pages if page.head.text("kind") == "repo")


def row(number, fact, *files, project="api"):
    return observation(number, fact, project=project, files_modified=json.dumps([*map(str, files)]))


@pytest.fixture
def machine(home):
    with ScriptedModel() as model:
        yield Machine(home, model)


@pytest.fixture
def everywhere(machine):
    """With the global wiki and its hooks."""
    machine.run("install", "--global", "--hooks", "--provider", "offline")
    return machine.serve(machine)


@pytest.fixture
def clients(everywhere):
    """Two repositories named api, each with a rule and a fact in the global wiki."""
    acme, bolt = everywhere.repository("acme/api", ACME), everywhere.repository("bolt/api", BOLT)
    everywhere.talk(acme.root, FLOATS, ZEBRA)
    everywhere.talk(bolt.root, TABS, QUOKKA)
    everywhere.take()
    return acme, bolt


@pytest.fixture
def shop(machine, project):
    """A project's own wiki, with a rule on its page."""
    project.commit()
    machine.talk(project.root, FLOATS)
    machine.serve(project).run("ingest")
    return project


# A project's own wiki


@pytest.mark.parametrize(
    "name", ["shop-2", "Shop", "shop.git", unicodedata.normalize("NFD", "café")]
)
def test_a_clone_of_any_name_adds_to_the_projects_page(machine, shop, tmp_path, name):
    clone = machine.serve(shop.clone(tmp_path / "mate" / name))
    machine.talk(clone.root, TABS)
    clone.run("ingest")
    clone.offline(observation(9, project=name), observation(10, project=f"{name}/feature"))
    assert project_pages(clone) == ["shop"] and filed_under(clone) == ["shop"] * 4
    assert clone.claims("entities/shop.md")[:2] == [FLOATS, TABS]
    for asked in ("shop", unicodedata.normalize("NFC", name)):
        assert all(r in clone.run("context", "--project", asked).out for r in (FLOATS, TABS))
    assert "Nothing new" in clone.run("ingest").out


def test_a_renamed_folder_keeps_its_page_and_what_it_had_captured(machine, shop, tmp_path):
    first = Project(shop.root.rename(tmp_path / "store"))
    machine.talk(first.root, TABS)
    first.run("ingest", "--provider", "offline")
    second = Project(first.root.rename(tmp_path / "market"))
    second.run("ingest")
    assert project_pages(second) == ["shop"] and filed_under(second) == ["shop"] * 2


def test_a_bare_repository_is_named_without_its_ending(machine, tmp_path):
    bare = machine.copy_of(machine.repository("seed"), "layout/shop.git", None, "--bare")
    bare.git("worktree", "add", "../main")
    (tree := Project(tmp_path / "layout/main")).run("install")
    tree.offline(observation(1, project="shop.git/main"), observation(2, project="Shop"))
    assert project_pages(tree) == ["shop"] and filed_under(tree) == ["shop"] * 2


def test_the_page_keeps_its_name_where_projects_lists_only_another(project):
    project.offline(observation(1))
    project.configure("wiki/memwiki.json", projects=["store"])
    project.offline(observation(2, project="store"), observation(3))
    assert project_pages(project) == ["shop"] and filed_under(project) == ["shop"] * 3
    project.offline(observation(4, project="blog"), flags=["--project", "blog"])
    assert "rule 4" not in project.run("context", "--project", "store").out


def test_a_clone_leaves_out_the_repository_that_had_the_projects_name(machine, shop, tmp_path):
    other, clone = machine.repository("mate/shop"), shop.clone(tmp_path / "mate/shop-2")
    rows = row(8, ZEBRA, other.root / "a.py", project="shop"), row(9, QUOKKA, project="shop-2")
    assert "namesake" in clone.offline(*rows).err
    theirs = machine.talk(other.root, TABS)
    assert "namesake" in machine.serve(clone).run("ingest", "--from", theirs, code=1).err
    assert "quokka" in clone.text() and "zebra" not in clone.text()


def test_another_clones_session_is_taken_when_asked_for(machine, shop):
    file = machine.talk(machine.copy_of(shop, "scratch").root, TABS)
    assert "Nothing new" in shop.run("ingest").out
    shop.run("ingest", "--from", file)
    assert filed_under(shop) == ["shop"] * 2


def test_the_remote_that_codex_noted_tells_whose_a_folder_was(machine, shop, tmp_path):
    shop.git("remote", "add", "origin", ACME)
    machine.talk(tmp_path / "gone/task", TABS, remote="https://ada:hunter2@git.invalid/Acme/api/")
    theirs = machine.talk(tmp_path / "gone/shop", ZEBRA, remote=BOLT)
    shop.run("ingest")
    assert "namesake" in shop.run("ingest", "--from", theirs, code=1).err
    assert shop.claims("entities/shop.md") == [FLOATS, TABS]
    assert not re.search("zebra|hunter2|git.invalid", shop.text())
    shop.run("ingest", "--from", theirs, "--project", "shop")
    assert "zebra" in shop.text()


def test_a_projects_own_wiki_gets_nothing_of_a_namesake_from_the_user_layer(everywhere, clients):
    for repository, own, other in zip(clients, (FLOATS, TABS), (TABS, FLOATS), strict=True):
        repository.git("remote", "remove", "origin")  # `install` would ask it
        repository.run("install")
        assert own in everywhere.brief(repository) and other not in everywhere.brief(repository)


# The global wiki


@pytest.mark.parametrize("origins", [(ACME, BOLT), (None, None), (ACME, None)])
def test_namesakes_are_told_and_find_only_their_own(everywhere, origins):
    pair = [everywhere.repository(f"{n}/api", origin) for n, origin in enumerate(origins)]
    said = [(FLOATS, ZEBRA, "floats|zebra"), (TABS, QUOKKA, "tabs|quokka")]
    everywhere.talk(pair[0].root, FLOATS, ZEBRA)
    everywhere.take()
    assert FLOATS not in everywhere.brief(pair[1])
    everywhere.talk(pair[1].root, TABS, QUOKKA)
    everywhere.take()
    for repository, (rule, fact, _), (_, theirs, others) in zip(
        pair, said, said[::-1], strict=True
    ):
        here = {"cwd": str(repository.root)}
        told = [
            (rule, everywhere.fire("SessionStart", session_id=rule, **here)),
            (fact, everywhere.fire("UserPromptSubmit", prompt=fact, session_id=fact, **here)),
            ("", everywhere.fire("UserPromptSubmit", prompt=theirs, session_id=others, **here)),
            (fact, repository.run("context", "--for", fact).out),
            ("", repository.run("context", "--for", theirs).out),
            (rule, repository.run("context", "--project", "api").out),
            (fact, repository.run("show", "Billing").out),
            ("Said by", repository.run("query", "billing floats tabs").out),
        ]
        for own, text in told:
            assert own in text and not re.search(others, text)
    first, second = project_pages(everywhere)
    assert first == "api" and re.fullmatch(r"api \(\w{6}\)", second)
    brief = everywhere.run("context", "--global", "--project", second).out
    assert TABS in brief and FLOATS not in brief
    assert not everywhere.run("lint", "--global", "--json").json()["errors"]
    assert not re.search(f"git.invalid|{everywhere.root.parent}", everywhere.text())


def test_the_editor_is_shown_nothing_of_a_namesake_and_cannot_reach_it(everywhere, clients):
    acme, bolt = clients
    before = {p: d for p, d in everywhere.files().items() if b"zebra" in d or b"floats" in d}
    everywhere.model.reply = lambda prompt: filing_all(prompt, "api")
    everywhere.talk(bolt.root, FLOATS, ZEBRA)
    everywhere.take()
    shown = everywhere.model.prompts[-1].partition("# Observations")[0]
    assert TABS in shown and not re.search("floats|zebra", shown)
    assert before.items() <= everywhere.files().items() and len(project_pages(everywhere)) == 2
    assert FLOATS in everywhere.brief(bolt)
    everywhere.run("consolidate", "--global", "--provider", "offline")
    assert ZEBRA in acme.run("show", "Billing").out and ZEBRA in bolt.run("show", "Billing").out
    assert not re.search("tabs|quokka", everywhere.brief(acme))


def test_an_agents_note_stays_with_its_repository(everywhere, clients):
    acme, bolt = clients
    bolt.write(".mcp.json", everywhere.read(".claude.json"))
    note = {"text": "The walrus queue drains every night.", "files": [f"{bolt.root}/walrus.py"]}
    bolt.over_mcp(lambda client: client.call_tool("wiki_remember", note))
    assert "walrus queue" in bolt.run("query", "walrus").out
    assert "queue" not in acme.run("query", "walrus", code=None).out


def test_clones_and_worktrees_of_one_repository_are_one_project(everywhere, tmp_path):
    first = everywhere.repository("work/shop", "git@git.invalid:acme/shop.git")
    https = "https://ada:hunter2@git.invalid/acme/shop"
    bare = everywhere.copy_of(first, "bare/shop.git", None, "--bare")
    bare.git("worktree", "add", "../main")
    clones = [
        everywhere.copy_of(first, "work/shop-2", https),
        everywhere.copy_of(first, "thin/Shop", "ssh://git@git.invalid:22/acme/shop", "--depth=1"),
        Project(tmp_path / "bare/main"),
    ]
    everywhere.talk(first.root, FLOATS)
    everywhere.take()
    for clone in clones:
        assert FLOATS in everywhere.brief(clone)
        everywhere.talk(clone.root, TABS, f"See {clone.root}/a.py")
    everywhere.take()
    assert project_pages(everywhere) == ["shop"] and filed_under(everywhere) == ["shop"] * 4
    assert TABS in everywhere.run("context", "--global", "--project", "shop-2").out
    assert "hunter2" not in everywhere.read(".memwiki/repositories.json")


def test_a_fork_or_a_copy_of_a_template_is_another_project(everywhere, clients):
    fork = everywhere.copy_of(clients[0], "fork/api", "git@git.invalid:me/api.git")
    fork.git("remote", "add", "upstream", ACME)
    assert FLOATS not in everywhere.brief(fork)


def test_a_repository_keeps_its_memory_through_moves_and_new_remotes(everywhere, tmp_path):
    repository = everywhere.repository("api")
    everywhere.talk(repository.root, FLOATS)
    everywhere.take()

    def renamed():
        return Project(repository.root.rename(tmp_path / "renamed"))

    def moved_to_another_disk():
        moved = Project(shutil.copytree(repository.root, tmp_path / "disk/moved"))
        shutil.rmtree(repository.root)
        return moved

    def pushed(url):
        repository.git("config", "remote.origin.url", url)
        return repository

    for change in (renamed, moved_to_another_disk, lambda: pushed(ACME), lambda: pushed(BOLT)):
        repository = change()
        assert FLOATS in everywhere.brief(repository)
        everywhere.talk(repository.root, TABS)
        everywhere.take()
    assert filed_under(everywhere) == ["api"] * 5


@pytest.mark.parametrize("origins", [(ACME, BOLT), (None, None)])
def test_another_repository_in_the_same_folder_inherits_nothing(everywhere, origins):
    old = everywhere.repository("api", origins[0])
    everywhere.take_rows(first := row(1, ZEBRA, old.root / "a.py"))
    shutil.rmtree(old.root)
    new = everywhere.repository("api", origins[1])
    assert "zebra" not in new.run("query", "billing", code=None).out
    everywhere.take_rows(first, row(2, QUOKKA, new.root / "a.py"))
    found = new.run("query", "billing").out
    assert "quokka" in found and "zebra" not in found


def test_a_folder_that_is_gone_joins_a_project_only_by_its_remote(everywhere, clients, tmp_path):
    everywhere.talk(tmp_path / "tasks/fix", FLOATS, remote="ssh://git.invalid/bolt/api.git")
    everywhere.talk(clients[1].root / ".claude/worktrees/fix", FLOATS)
    everywhere.talk(tmp_path / "deleted/api", TABS)
    everywhere.take()
    acme, bolt, by_remote, inner, deleted = filed_under(everywhere)
    assert bolt == by_remote == inner and deleted not in (acme, bolt)


def test_rows_go_by_their_files_and_to_neither_namesake_without_any(everywhere, clients):
    acme, bolt = clients
    clone = everywhere.copy_of(bolt, "bolt/api-2", BOLT)
    done = everywhere.take_rows(
        row(11, "Billing has a walrus", acme.root / "a.py"),
        row(12, "Billing has a narwhal", next(bolt.root.glob("only-*")).name),
        row(13, "Billing has an ibex", clone.root / "a.py", project="api-2"),
        row(14, "Billing has a yak"),
    )
    assert "api (unknown)" in done.err
    for repository, own in ((acme, {"walrus"}), (bolt, {"narwhal", "ibex"})):
        found = (
            repository.run("query", a, code=None).out for a in ("walrus", "narwhal", "ibex", "yak")
        )
        assert set(re.findall(r"has an? (\w+)", "".join(found))) == own
    assert "has a yak" in everywhere.run("query", "yak", "--global").out


def test_projects_and_the_flag_choose_by_name_and_keep_namesakes_apart(everywhere):
    for path in ("acme/api", "bolt/api", "blog", "shop"):
        everywhere.talk(everywhere.repository(path).root, FLOATS)
    everywhere.configure(".memwiki/wiki/memwiki.json", projects=["api"])
    everywhere.take()
    everywhere.take("--project", "blog")
    names = filed_under(everywhere)
    assert [name.split()[0] for name in names] == ["api", "api", "blog"] and len(set(names)) == 3


def test_pages_that_carry_folders_names_keep_working_and_are_told_apart(everywhere, tmp_path):
    """As a release wrote them that knew only folders' names: here, since the folders are away."""
    acme, bolt = everywhere.repository("on/a/api", ACME), everywhere.repository("on/b/api", BOLT)
    clone = everywhere.copy_of(acme, "on/a/api-2", ACME)
    for repository, words in ((acme, FLOATS), (bolt, TABS), (clone, ZEBRA)):
        everywhere.talk(repository.root, words)
    (tmp_path / "on").rename(tmp_path / "off")
    everywhere.take("--from", everywhere.root / ".claude/projects")
    (tmp_path / "off").rename(tmp_path / "on")
    shutil.rmtree(everywhere.root / ".memwiki/conversations")
    assert filed_under(everywhere) == ["api", "api", "api-2"] and FLOATS in everywhere.brief(acme)
    ledger = everywhere.ledger()
    everywhere.take()
    assert everywhere.ledger() == ledger
    for repository in (acme, clone):
        assert FLOATS in (brief := everywhere.brief(repository)) and TABS not in brief
        assert ZEBRA in repository.run("show", "Billing").out
    assert TABS in (brief := everywhere.brief(bolt)) and FLOATS not in brief


def test_a_read_starts_no_process_and_neither_it_nor_a_dry_run_takes_a_name(everywhere, clients):
    new, known = everywhere.repository("new/api"), everywhere.read(".memwiki/repositories.json")
    everywhere.talk(new.root, FLOATS)
    everywhere.take("--dry-run")
    for repository in (new, *clients):
        repository.run("context")
        command = [sys.executable, "-X", "importtime", "-m", "memwiki", "query", "billing"]
        done = subprocess.run(command, cwd=repository.root, capture_output=True, text=True)
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "sqlite3" in imported and not imported & {"subprocess", "filelock", "git"}
    assert everywhere.read(".memwiki/repositories.json") == known


def test_a_damaged_list_of_names_is_named_and_not_overwritten(everywhere, clients):
    everywhere.write(".memwiki/repositories.json", damaged := '{"repositories": ["api"]}')
    everywhere.talk(clients[1].root, FLOATS)
    for done in (
        clients[1].run("context", code=1),
        everywhere.run("ingest", "--global", code=None),
    ):
        assert "repositories.json" in done.err
    assert everywhere.read(".memwiki/repositories.json") == damaged


@pytest.mark.parametrize(
    "url",
    [
        "git@git.invalid:acme/api.git",
        "git.invalid:/acme/api",
        "ssh://git@ssh.git.invalid:443/acme/api.git/",
        "git+ssh://git.invalid/acme/api",
        "https://ada:p@ss/word@GIT.invalid/Acme/API.git?token=secret",
    ],
)
def test_the_spellings_of_a_remote_are_one_address_with_no_credentials(url, tmp_path):
    assert address_of(url, tmp_path) == "git.invalid/acme/api"
