import os
import re
import shutil
import subprocess

import pytest

from tests.privacy.test_privacy import BODY
from tests.project import observation, page_text, shared

A, B = "wiki/entities/alpha.md", "wiki/entities/job-queue.md"


@pytest.fixture
def linked(project):
    """Two clean pages that link to each other. The body of each starts on line 11."""
    project.write(A, page_text("Alpha", "See [[job-queue]]."))
    project.write(B, page_text("Job queue", "See [[alpha]].", aliases="[Worker pool]"))
    return project


def append(project, text, path=A):
    project.write(path, f"{project.read(path)}\n{text}\n")


def fix_twice(project, code=0):
    head, errors = project.head(), len(project.errors())
    project.run("lint", "--fix", code=code)
    once = project.files()
    project.run("lint", "--fix", code=code)
    assert (project.files(), project.head()) == (once, head)
    assert len(project.errors()) <= errors


def test_lint_needs_no_local_files_and_makes_none(linked):
    shutil.rmtree(linked.root / ".memwiki")
    report = linked.run("lint", "--strict", "--json").json()
    by_type = {"entity": 2, "decision": 0, "topic": 0, "skill": 0, "session": 0}
    assert report["stats"] == {"total": 2, "by_type": by_type}
    assert not (linked.root / ".memwiki").exists()


@pytest.mark.parametrize(
    ("old", "new", "line", "rule", "code"),
    [
        ("[[job-queue]].", "[[job-queue]] [[nowhere]]", 11, "broken_link", 1),
        ("[[job-queue]].", "[[job-queue]] [x](gone.md)", 11, "broken_link", 1),
        ("type: entity", "type: topic", 3, "invalid_frontmatter", 1),
        ("slug: alpha\n", "", 1, "invalid_frontmatter", 1),
        ("slug: alpha", "slug: alpha\nkind: gadget", 6, "invalid_frontmatter", 1),
        ("slug: alpha", "slug: alpha\nconfidence: 1.5", 6, "invalid_frontmatter", 1),
        ("slug: alpha", "slug: alpha\nslug: beta", 6, "invalid_frontmatter", 1),
        ('title: "Alpha"', "title: Fix: x", 4, "invalid_frontmatter", 1),
        (
            "updated_at: 2026-01-05T09:00:00.000Z",
            "updated_at: 01/02/2026",
            7,
            "invalid_frontmatter",
            1,
        ),
        ("slug: alpha", "slug: Beta", 5, "invalid_slug", 1),
        (
            "# Alpha\n",
            "# Alpha\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n",
            10,
            "conflict_markers",
            1,
        ),
        ("# Alpha\n", "# Alpha\n<!-- human:start -->\n", 10, "unbalanced_human_block", 1),
        ("# Alpha\n", "# Alpha\n<!-- human:end -->\n", 10, "unbalanced_human_block", 1),
        ("# Alpha\n", f"# Alpha\n```\nTOKEN=ghp_{BODY}\n```\n", 11, "secret", 1),
        ("updated_at: 2026", "confidence: 0.4\nupdated_at: 2020", 8, "stale", 0),
        ("# Alpha\n", "# Alpha\n([2026-01-01](../sessions/gone.md))\n", 10, "dead_citation", 0),
        ("# Alpha\n", "# Alpha\n" + "Words. " * 9000, 1, "oversized", 0),
        ('title: "Alpha"', 'title: "Job queues"', 4, "fuzzy_duplicate", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_fault_is_reported_once_with_its_line(linked, old, new, line, rule, code):
    linked.edit(A, old, new)
    assert linked.findings() == [("entities/alpha.md", line, rule)]
    assert BODY not in linked.run("lint", code=code).out
    linked.run("lint", "--strict", code=1)
    linked.configure("wiki/memwiki.json", lint={rule: False})
    linked.run("lint", "--strict")


def test_names_and_ids_that_clash_are_warnings(linked):
    linked.write("wiki/topics/alpha.md", linked.read(A).replace("type: entity", "type: topic"))
    assert linked.findings() == [
        ("entities/job-queue.md", 12, "ambiguous_link"),
        ("topics/alpha.md", 1, "orphan"),
        ("topics/alpha.md", 2, "duplicate_id"),
        ("topics/alpha.md", 4, "duplicate_name"),
    ]


def test_titles_that_share_a_word_or_differ_in_a_number_are_no_duplicates(project):
    for title in ("Project template", "Product template", "Release 1", "Release 2"):
        project.write(f"wiki/entities/{title.lower().replace(' ', '-')}.md", page_text(title))
    assert {rule for *_, rule in project.findings()} == {"orphan"}


def test_the_index_and_sessions_save_no_orphan_and_are_none(project):
    project.write(A, page_text("Alpha", "[[alpha]]"))
    project.write("wiki/index.md", "[[alpha]]\n")
    for name in ("Day one", "Day ones"):
        slug = name.lower().replace(" ", "-")
        project.write(f"wiki/sessions/{slug}.md", page_text(name, "[[alpha]]", type="session"))
    assert project.findings() == [("entities/alpha.md", 1, "orphan")]


def test_github_annotations_name_the_file_from_the_repositorys_top(linked):
    append(linked, "[[100%]]")
    first = linked.run("lint", "--format", "github", code=1, cwd=linked.wiki).out.splitlines()[0]
    assert (
        first == f"::error file={A},line=13,title=broken_link::[[100%25]] leads to no page or file"
    )


@pytest.mark.parametrize(
    "text",
    [
        "[[entities/job-queue]] [[Entities/JOB-QUEUE.md]] [[./job-queue]]",
        "[[index]] [[../entities/job-queue]]",
        "[[wiki/entities/job-queue]] [[/entities/job-queue]] [[ job-queue ]]",
        "[[job-queue#How it works]] [[job-queue#^block|label]] [[#Own heading]] [[#^own]]",
        "[[Job Queue]] [[worker pool|the pool]] ![[job-queue#Part]]",
        "| a |\n| - |\n| [[job-queue\\|label]] |",
        "![[diagram.png|300]] [[files/diagram.png]]",
        "![x](../files/diagram.png) [y](<job-queue.md#z>)",
        "[[cafe\u0301 v1.2]] [[CAFÉ V1.2]] [z](../notes/caf%C3%A9%20v1.2.md)",
        "`[[x]]` ``a ` [[x]]`` <!-- [[x]] --> %% [[x]] %% \\[[x]]",
        "<code>[[x]]</code> $$[[1,2]]$$",
        "```sh\n[[ -f x ]]\n```\n\n~~~\n[[x]]\n~~~\n\n    [[x]]\n\n<!--\n\n[[x]]\n-->",
        "- item\n\n  ```\n  [[x]]\n  ```\n\n> ```\n> [[x]]\n> ```",
        "[[1]](https://example.invalid) [code](../../src/a.py)",
        "[r](../../README.md) [site](/docs/a.md)",
    ],
)
def test_what_obsidian_resolves_or_ignores_is_not_broken(linked, text):
    linked.write("wiki/files/diagram.png", b"\x89PNG")
    linked.write("wiki/notes/café v1.2.md", "Notes\n")
    append(linked, text)
    assert linked.errors() == []


@pytest.mark.parametrize("value", ['["[[gone]]"]', "[[gone]]", '\n  - "[[gone|label]]"'])
def test_links_in_frontmatter_count(linked, value):
    linked.edit(A, "slug: alpha", f"slug: alpha\nmatrix: [[1, 2]]  # [[no]]\nrelated: {value}")
    assert [error["detail"] for error in linked.errors()] == ["[[gone]] leads to no page or file"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"\n  \n{text}".rstrip().encode(),
        lambda text: (
            text.replace("type: entity", "Type: Entity").replace("---\n", "--- \n").encode()
        ),
        lambda text: text.replace("[Invoicing]", "Invoicing").replace("0.9", '"0.9"').encode(),
        lambda text: text.replace("T09:00:00.000Z", "").encode(),
    ],
    ids=["BOM and CRLF", "CR", "UTF-16", "blank lines", "case", "loose values", "dates"],
)
def test_every_command_reads_a_page_however_it_was_saved(linked, save):
    path = "wiki/entities/money/cafe.md"
    text = page_text(
        "Café", "Déjà paid. [[alpha]]", slug="cafe", aliases="[Invoicing]", confidence=0.9
    )
    linked.write(path, saved := save(text))
    append(linked, "[[invoicing]]")
    assert linked.findings() == []
    fix_twice(linked)
    assert (linked.root / path).read_bytes() == saved
    assert "Café:\n- Déjà paid." in linked.run("context", "--for", "deja paid").out
    linked.offline(observation(1, "It is monthly", title="Invoicing cycle", files_modified="[]"))
    assert linked.claims("entities/money/cafe.md") == ["It is monthly"]
    assert "Déjà paid." in linked.run("context", "--for", "deja paid").out
    assert linked.errors() == []


def test_bytes_that_are_no_text_are_kept_and_named(linked):
    text = page_text("Invoicing", "Déjà paid. [[alpha]]")
    page = linked.write("wiki/entities/invoicing.md", text.encode("cp1252"))
    append(linked, "[[invoicing]]")
    assert linked.findings() == [("entities/invoicing.md", 11, "not_text")]
    assert "save the file as UTF-8" in linked.run("lint", "--fix").out
    linked.offline(observation(1, "It is monthly", title="Invoicing cycle", files_modified="[]"))
    assert b"D\xe9j\xe0 paid." in page.read_bytes() and b"It is monthly" in page.read_bytes()
    assert "D?j? paid." in linked.run("context", "--for", "paid").out


def test_utf16_with_a_stray_byte_is_named_and_left_as_it_is(linked):
    data = page_text("Invoicing", "It is paid.").encode("utf-16") + b"odd"
    page = linked.write("wiki/entities/invoicing.md", data)
    assert "not_text" in linked.run("lint", "--fix", code=1).out
    assert page.read_bytes() == data


def test_fix_fills_in_a_page_written_by_hand(linked):
    body = "# Cache warm-up\r\n\r\nRuns at six.\r\n"
    linked.write("wiki/topics/cache-warm-up.md", body)
    linked.write(
        "wiki/skills/deploy.md", "---\ntags: [ops]  # mine\ndate: 2026-03-16\n---\nSteps.\n"
    )
    fix_twice(linked)
    assert linked.read("wiki/topics/cache-warm-up.md").endswith(
        f"authored_by: human\r\n---\r\n{body}"
    )
    assert linked.page("topics/cache-warm-up.md").head.text("title") == "Cache warm-up"
    deploy = linked.page("skills/deploy.md").head
    assert deploy.raw.startswith("---\ntags: [ops]  # mine\ndate: 2026-03-16\n")
    assert deploy.text("created_at") == "2026-03-16T00:00:00.000Z"


def test_a_bad_name_a_bad_kind_and_a_dead_link_leave_one_page(linked):
    linked.write(
        "wiki/entities/My_Cache.md",
        page_text("My cache", "[[gone]]", slug="My_Cache", kind="gadget"),
    )
    append(
        linked, "[[My_Cache#Size]] [[entities/My_Cache|it]] [c](My_Cache.md)\n\n| [[My_Cache]] |"
    )
    fix_twice(linked, code=1)
    assert list(linked.files("wiki/entities")) == ["alpha.md", "job-queue.md", "my-cache.md"]
    assert linked.read(A).endswith(
        "[[my-cache#Size|My_Cache#Size]] [[entities/my-cache|it]] [c](my-cache.md)"
        "\n\n| [[my-cache\\|My_Cache]] |\n"
    )
    assert [error["rule"] for error in linked.errors()] == ["invalid_frontmatter", "broken_link"]
    assert "[[gone]]" in linked.read("wiki/entities/my-cache.md")


def test_a_rename_mends_links_in_definitions_html_and_any_table(linked):
    linked.write("wiki/entities/My Cache.md", page_text("My cache"))
    append(linked, '[q]: My%20Cache.md\n\n<a href="My%20Cache.md">c</a>\n\n> a | [[My Cache]]')
    fix_twice(linked)
    mended = '[q]: my-cache.md\n\n<a href="my-cache.md">c</a>\n\n> a | [[my-cache\\|My Cache]]\n'
    assert linked.read(A).endswith(mended)


def test_a_date_at_the_end_of_time_stops_nothing(linked):
    linked.edit(A, "updated_at: 2026-01-05T09:00:00.000Z", "updated_at: 9999-12-31T23:59:59-05:00")
    assert "Alpha" in linked.run("context").out


def test_fix_never_renames_onto_another_page(linked):
    linked.write("wiki/entities/Job Queue.md", other := page_text("Other", slug="job-queue"))
    fix_twice(linked, code=1)
    assert linked.read("wiki/entities/Job Queue.md") == other


def test_a_wrong_slug_is_a_one_line_fix_and_its_links_follow(linked):
    before = linked.read(B)
    linked.edit(B, "slug: job-queue", "slug: old-name")
    append(linked, "[[old-name]]")
    fix_twice(linked)
    assert linked.read(B) == before.replace("slug: job-queue", 'slug: "job-queue"')
    assert "[[job-queue|old-name]]" in linked.read(A)


def test_fix_repoints_only_a_link_with_one_clear_target(linked):
    append(
        linked,
        "[[topics/job-queue|a]] [[job-qeue]] [b](../topics/job-queue.md) "
        "[[job-stack-queue]] [[job-queue2]]",
    )
    fix_twice(linked, code=1)
    assert linked.read(A).endswith(
        "[[entities/job-queue|a]] [[job-qeue]] [b](job-queue.md) "
        "[[job-stack-queue]] [[job-queue2]]\n"
    )


def test_fix_unlinks_a_dead_link_in_machine_text_and_keeps_the_seal(project):
    project.offline(observation(1))
    (project.wiki / "entities/billing.md").unlink()
    fix_twice(project)
    ((block, claim),) = project.page("entities/shop.md").claims()
    assert (claim.text, bool(block.machine_claim)) == ("billing", True)
    assert "billing.md" not in project.read("wiki/index.md")


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: Fix: x\n---\nSearchable words [[topics/alpha]]\n",
        "---\ntitle: Never closed\nSearchable words\n",
        page_text("Odd", "<<<<<<< HEAD\nSearchable words\n=======\nTheir words\n>>>>>>> theirs"),
        page_text("Odd", "<<<<<<< HEAD\nOne.\nTwo.\n=======\nTwo.\nOne.\n>>>>>>> theirs"),
        page_text("Odd").replace(
            "slug:", "<<<<<<< a\nkind: tool\n=======\nkind: api\n>>>>>>> b\nslug:"
        ),
        page_text("Odd", "Searchable words [[topics/alpha]]", slug="other", schema_version=2),
    ],
    ids=["ambiguous", "unclosed", "two people", "order", "kind", "newer"],
)
def test_fix_leaves_alone_what_it_cannot_be_sure_of(linked, text):
    linked.write("wiki/entities/odd.md", text)
    linked.write("wiki/topics/plain.md", "Plain.\n")
    fix_twice(linked, code=1)
    assert linked.read("wiki/entities/odd.md") == text
    assert linked.read("wiki/topics/plain.md").startswith("---")


def test_a_dry_run_prints_a_diff_that_applies(linked):
    linked.write("wiki/entities/Bad Name.md", page_text("Bad name"))
    append(linked, "[[Bad Name]]")
    before = linked.files(".")
    diff = linked.run("lint", "--fix", "--dry-run").out
    assert linked.files(".") == before
    subprocess.run(["git", "apply"], cwd=linked.root, input=diff.encode(), check=True)
    assert linked.errors() == []


def test_a_file_that_cannot_be_read_does_not_stop_the_rest(linked):
    os.mkfifo(linked.wiki / "entities/pipe.md")
    linked.write("wiki/entities/binary.md", bytes(range(256)) * 9)
    assert {error["page"] for error in linked.errors()} == {"entities/binary.md"}


@pytest.mark.parametrize("name", ["wxj-llm-wiki", "kepano-obsidian"])
def test_fix_loses_no_word_of_a_real_wiki(project, name):
    def words():
        return set(re.findall(r"[^\W_]+", project.text().lower()))

    shutil.copytree(
        shared(f"wikis/{name}"), project.wiki, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    before, pages = words(), len(project.files())
    fix_twice(project, code=1)
    assert (before - words(), len(project.files())) == (set(), pages)
