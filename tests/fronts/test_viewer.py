import json
import re
import shutil
from datetime import UTC, datetime
from html import unescape

import httpx
import pytest

from memwiki.wiki.claims import Claim
from tests.project import observation, page_text, shared


@pytest.fixture
def get(project):
    project.configure(provider="offline", sources=[str(project.dump(observation(1)))])
    with project.served() as address, httpx.Client(base_url=address, trust_env=False) as client:
        yield client.get


def test_empty_views_say_what_to_do(get):
    for view in ("/", "/rules", "/timeline", "/dashboard"):
        assert "memwiki ingest" in get(view).text
    assert "No claim is in doubt" in get("/drift?wait").text
    assert "Nothing matches" in get("/search?q=x").text
    assert get("/wiki/entities/none").status_code == 404


def test_dashboard_names_a_setting_that_is_wrong(project, get):
    project.configure(provider="nonesuch")
    answer = get("/dashboard?wait")
    assert answer.status_code == 200 and "nonesuch" in answer.text


def test_rules_go_on_over_pages_in_the_commands_order(project, get):
    rules = "\n".join(f"- Keep rule {n}" for n in range(130))
    project.write("wiki/topics/team.md", page_text("Team", f"## Rules\n\n{rules}", type="topic"))
    first, second = (get(f"/rules?start={start}").text for start in (0, 100))
    assert "Next →" in first and "Next →" not in second
    listed = project.run("rules").out
    assert re.findall(r"Keep rule \d+", first + second) == re.findall(r"Keep rule \d+", listed)


def test_edit_on_disk_shows_at_once_and_nothing_is_written(project, get):
    project.run("ingest")
    project.write(
        "wiki/topics/税 法.md", page_text("Tax", "See [[Billing#Gotchas|it]].", type="topic")
    )
    before = project.files()
    assert 'href="/wiki/entities/billing#h-gotchas">it<' in get("/wiki/topics/税 法").text
    assert "/wiki/topics/%E7%A8%8E%20%E6%B3%95" in get("/wiki/entities/billing").text
    assert get("/wiki/tax").headers["location"] == "/wiki/topics/%E7%A8%8E%20%E6%B3%95"
    assert project.files() == before
    project.edit("wiki/entities/billing.md", "rule 1 to", "rule one to")
    history = get("/history/entities/billing").text
    assert re.search(r'Not committed yet.*"added">- Billing applies rule one', history, re.DOTALL)
    assert "memwiki: ingest 1 observation" in history


def test_dashboard_shows_what_is_pending_spent_wrong_and_told(project, get):
    project.run("ingest")
    project.dump(*map(observation, range(1, 9)))
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    project.write(
        ".memwiki/usage.json", json.dumps({today: 4321, f"microdollars {today}": 250_000})
    )
    project.write("wiki/topics/a.md", page_text("A", "[[nowhere]]", type="topic"))
    text = get("/dashboard?wait").text
    assert "<strong>7</strong>Pending" in text
    assert all(figure in text for figure in ("4,321", "$0.25", "broken_link 1", "not running"))
    assert project.run("context").out.strip() in unescape(re.sub("<.*?>", "", text))


def test_no_path_leads_out_of_the_wiki(project, get, home):
    for name in ("out.md", "out.png"):
        project.write(name, "hunter two")
        (project.wiki / "topics" / name).symlink_to(project.root / name)
    for view in ("wiki", "file", "history", "backlinks", "static"):
        for path in (
            "topics/out",
            "%2e%2e/out",
            "..%2fout",
            f"/{project.root}/out",
            "a%00",
            ".ledger",
        ):
            for ending in ("", ".md", ".png"):
                answer = get(f"/{view}/{path}{ending}", follow_redirects=True)
                assert answer.status_code == 404 and "hunter" not in answer.text


def test_only_this_machines_pages_may_ask_and_only_to_read(get):
    assert "default-src 'none'" in get("/").headers["content-security-policy"]
    assert get("/", headers={"Host": "wiki.example"}).status_code == 403
    assert get("/search", headers={"Origin": "http://wiki.example"}).status_code == 403
    assert get.__self__.post("/wiki/entities/shop").status_code == 405


def test_secret_or_private_text_is_not_shown(project, get):
    key = "ghp_" + "a1B2" * 9
    body = f"Key {key}\n\n<private>One\n\nInitech</private>\n\n<!-- aside -->`<!-- kept -->`"
    project.write("wiki/topics/a.md", page_text("A", f"## Rules\n\n{body}", type="topic"))
    project.commit()
    for view in ("/wiki/topics/a", "/history/topics/a", "/search?q=ke", "/wiki/topics", "/rules"):
        assert key not in get(view).text and "Initech" not in get(view).text
    assert "aside --" not in (page := get("/wiki/topics/a").text) and "kept --" in page


@pytest.mark.parametrize("name", ["wxj-llm-wiki", "kepano-obsidian"])
def test_every_page_of_a_real_wiki_opens(project, name):
    shutil.copytree(shared(f"wikis/{name}"), project.wiki, dirs_exist_ok=True)
    with project.served() as address, httpx.Client(base_url=address, trust_env=False) as client:
        waiting, seen = ["/"], {"/"}
        while waiting:
            answer = client.get(url := waiting.pop())
            assert answer.status_code == 200, url
            found = re.findall(r'href="(/wiki/[^"#]+|\?start=\d+)', answer.text)
            links = {url.partition("?")[0] + link if link[0] == "?" else link for link in found}
            waiting += links - seen
            seen |= links
    assert len(seen) >= len(list(project.wiki.glob("*/*.md")))


def test_private_span_hides_a_claim_and_a_change_deep_inside_it(project, get):
    project.run("ingest")
    page, middle = "wiki/entities/billing.md", "\n".join(f"Initech {n}" for n in range(9))
    project.edit(page, "- Billing applies", f"<private>\n{middle}\n\n- Billing applies")
    project.write(page, project.read(page) + "\n</private>\n")
    project.commit()
    project.edit(page, "Initech 5", "Initech five")
    assert "Initech" not in get("/history/entities/billing").text
    assert "entities/billing" not in project.run("query", "applies invoices").out


def test_odd_markdown_keeps_its_text_and_links(project, get):
    one, two, three = (Claim(digit * 12, f"Claim {digit}", bullet="").render() for digit in "123")
    body = f"{one}\n{two}\n\n| a | b |\n| - | - |\n| c | d |\n{three}\n"
    body += "\n# Setup\n\n## Two\n\n## Two\n\n[g](a%23b.md) x[^1]\n\n[^1]: note\n"
    project.write("wiki/topics/UP.MD", f"Intro\n\n{body}")
    project.write("wiki/topics/a#b.md", "There.")
    text = get("/wiki/topics/UP.MD").text
    wanted = [
        "/evidence/1111",
        "/evidence/2222",
        "<table",
        'id="h-setup"',
        'id="h-two-1"',
        ": note",
    ]
    assert not [part for part in [*wanted, 'href="/wiki/topics/a%23b">g'] if part not in text]
    assert get("/history/topics/UP.MD").status_code == 200


def test_codes_diff_shows_no_secret_and_nothing_marked_private_since(project, get):
    code, key = "src/billing/rules.py", "ghp_" + "a1B2" * 9
    project.write(code, f"TOKEN = '{key}'\ndef round_total(): pass\nCLIENT = 'Initech'\n")
    project.commit()
    project.offline(observation(1, "Billing rounds in `round_total()`"))
    project.write(code, "def total(): pass\nCLIENT = '<private>Initech</private>'\n")
    project.commit()
    claim = re.search(r"/evidence/\w+", drift := get("/drift?wait").text)[0]
    for text in (drift, get(claim).text):
        assert '"removed">def round_total(): pass' in text
        assert key not in text and "Initech" not in text

    project.configure(excludePaths=["src/billing/"])
    assert "(): pass" not in get("/drift?wait").text + get(claim).text


def test_changed_value_is_shown_where_its_file_has_moved(project, get):
    rest = "".join(f"STEP_{letter} = True\n" for letter in "ABCDEFGHIJ")
    project.write("src/billing/rules.py", f"{rest}MAX_RETRIES = 5\n")
    project.commit()
    project.offline(observation(1, "Billing sets `MAX_RETRIES` to 5"))
    project.git("mv", "src/billing/rules.py", "src/billing/limits.py")
    project.edit("src/billing/limits.py", "= 5", "= 8")
    project.commit()
    text = get("/drift?wait").text
    assert re.findall(r'"(added|removed)">([^<]*)', text) == [
        ("removed", "MAX_RETRIES = 5"),
        ("added", "MAX_RETRIES = 8"),
    ]
    assert "rules.py → src/billing/limits.py" in text and "STEP_A" not in text


def test_wiki_among_the_code_is_not_synced_until_it_is_pushed(project, get, tmp_path):
    assert "no upstream" in get("/dashboard?wait=unsynced").text
    project.git("init", "--bare", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.git("push", "-u", "origin", "main")
    project.run("ingest")
    assert 'href="/history/entities/billing"' in get("/dashboard?wait=unsynced").text
    project.git("push")
    assert "Everything here is shared" in get("/dashboard?wait=unsynced").text


def test_status_tells_what_is_undone_and_that_the_editors_program_is_missing(project):
    project.configure(provider="offline", sources=[str(project.dump(observation(1)))])
    project.run("ingest")
    project.run("undo")
    assert "1, which `memwiki ingest --redo` takes again" in project.run("status").out
    project.configure(provider="command", model=f"{project.root}/no-such-editor")
    found = project.run("status", "--json").json()
    assert (found["undone"], found["provider_ready"]) == (1, False)
    assert any("no-such-editor" in problem["what"] for problem in found["problems"])


def test_renamed_session_keeps_its_address(project, get):
    project.run("ingest")
    (old,) = (project.wiki / "sessions").iterdir()
    project.run("mv", f"sessions/{old.stem}", "kickoff")
    assert get(f"/wiki/sessions/{old.stem}").headers["location"] == "/wiki/sessions/kickoff"


def test_odd_parameters_get_a_page(project, get):
    project.run("ingest")
    for view in ("timeline", "rules", "search", "wiki/entities", "backlinks/entities/billing"):
        for asked in ("start=999999999&limit=999999999&q=bi", "date=9999-99-99&q=%22*", "q=__ ²é"):
            assert get(f"/{view}?{asked}").status_code == 200
    assert "Billing rule 1" in get("/timeline?date=1999-01-01").text


def test_result_for_a_common_word_opens_where_the_word_is(project, get):
    project.write("wiki/topics/a.md", "# A\n\n" + "- Fee\n" * 600)
    project.write("wiki/topics/b.md", "# B\n\nAn opening.\n\n## Costs\n\nThe bank takes a fee too.")
    assert 'href="/wiki/topics/b#h-costs"' in get("/search?q=fee").text


@pytest.mark.parametrize("word", ["rounds", "always rounds"], ids=["sealed", "reworded"])
def test_new_pattern_hides_text_in_a_claim(project, get, word):
    project.offline(observation(1, "Billing for Osprey-7 rounds up"))
    project.edit("wiki/entities/billing.md", "rounds up", f"{word} up")
    project.configure(redactionPatterns=[r"Osprey-\d"])
    page = get("/wiki/entities/billing").text
    assert f"{word} up" in page and "Osprey-7" not in page
