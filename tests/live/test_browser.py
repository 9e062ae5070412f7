import base64
import re
from collections import defaultdict
from contextlib import ExitStack, closing
from itertools import pairwise
from threading import Event

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import _scratch_home
from tests.conversations import claude_file, claude_lines
from tests.live.servers import find_program
from tests.project import DAY, MARCH, Project, observation, page_text
from tests.scripted import Http, Server, claim, filing, shown_as

pytestmark = pytest.mark.live
PIXEL = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(find_program, ("chromium", "google-chrome"))), None)
    assert program, "These tests need Chromium on the PATH."
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def address(project):
    project.configure(sources=["codex"])
    with project.served() as address:
        yield address


@pytest.fixture
def tab(browser, address):
    with closing(browser.new_page(base_url=address)) as tab:
        tab.complaints = []
        tab.on("console", lambda message: tab.complaints.append(message.text))
        tab.on("pageerror", lambda error: tab.complaints.append(str(error)))
        yield tab


@pytest.fixture
def scriptless(browser, address):
    with closing(browser.new_page(base_url=address, java_script_enabled=False)) as tab:
        yield tab


@pytest.fixture(scope="module")
def demo_address(templates, tmp_path_factory):
    """One server on the demo's wiki, for the tests that change nothing."""
    folder = tmp_path_factory.mktemp("demo")
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as monkeypatch:
            _scratch_home(folder / "home", monkeypatch)
            address = stack.enter_context(Project(templates / "harbor").copy(folder).served())
        yield address


@pytest.fixture
def phone(browser, demo_address):
    screen = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
    with closing(browser.new_page(base_url=demo_address, **screen)) as tab:
        yield tab


@pytest.fixture
def billing(project, model):
    """A page with a claim of each kind."""
    project.write("src/billing/rules.py", "def round_total(): pass\n")
    project.commit()
    project.ingest(observation(1, "The billing fee is 3 euros"))
    project.ingest(observation(2, "Billing rounds in `round_total()`"))
    old = "The billing fee is 3 euros"
    model.reply = lambda prompt: {
        "claims": [claim("The billing fee is 5 euros", "supersede", claim=shown_as(prompt, old))]
    }
    project.ingest(observation(3, "The billing fee is 5 euros", "The bank raised its prices"))
    project.run("remember", "Ask finance about billing")
    project.write("src/billing/rules.py", "def total(): pass\n")
    project.commit()


def test_reading_follows_links_and_tells_kinds_of_text_apart(project, billing, tab):
    body = "Uses [[Billing]].\n\n| A | B |\n| - | -: |\n| 1 | [[shop\\|home]] |"
    body += "\n\n```py\nif x: pass\n```"
    project.write("wiki/topics/tax.md", page_text("Tax", body, type="topic"))
    tab.goto("/wiki/topics/tax")
    expect(tab.get_by_role("cell").get_by_role("link")).to_have_text("home")
    expect(tab.locator("pre")).to_have_text("if x: pass")
    tab.locator("article").get_by_role("link", name="Billing").click()

    looks = set()
    said = {"human": "finance", "superseded": "3 euros", "drifted": "round_total"}
    for kind, words in {**said, "machine:not(.superseded, .drifted)": "5 euros"}.items():
        text = tab.locator(f"article .{kind}")
        expect(text).to_contain_text(words)
        looks.add(text.evaluate("e => (s => s.color + s.background)(getComputedStyle(e))"))
    assert len(looks) == 4
    expect(tab.get_by_label("Backlinks")).to_contain_text("Tax")
    tab.get_by_label("Link graph").get_by_role("link", name="Tax").click()
    expect(tab.locator("h1")).to_have_text("Tax")
    assert not tab.complaints


def test_claim_opens_its_evidence_and_page_its_history(billing, tab):
    tab.goto("/wiki/entities/billing")
    tab.get_by_text("The billing fee is 5 euros").click(position={"x": 5, "y": 5})
    evidence = tab.get_by_label("Evidence", exact=True)
    expect(evidence).to_contain_text("The bank raised its prices")
    expect(evidence).to_contain_text("It replaced")
    evidence.get_by_role("link").click()
    expect(tab.locator(".said:target")).to_contain_text("2026-03-04 09:00 UTC")
    tab.goto("/wiki/entities/billing")
    tab.get_by_role("link", name="History").click()
    expect(tab.locator(".removed", has_text="3 euros")).to_be_visible()


def test_search_by_keyboard(billing, tab):
    tab.goto("/timeline")
    tab.keyboard.press("/")
    tab.keyboard.type("bank rais")
    expect(tab.get_by_role("option").first).to_contain_text("The bank raised its prices")
    tab.keyboard.press("Escape")
    expect(tab.get_by_role("listbox")).to_be_hidden()
    tab.keyboard.press("Control+k")
    tab.keyboard.insert_text("billing fee")
    expect(tab.get_by_role("option", selected=True)).to_contain_text("entities")
    tab.keyboard.press("ArrowDown")
    second = tab.get_by_role("option").nth(1).get_attribute("href")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(second)


def test_hostile_text_neither_runs_nor_loads(project, tab):
    asked = []
    with Server(lambda path, *_: asked.append(path) or Http(200, {})) as other:
        run = "window.ran=1"
        tag = f'<img src={other.url}/a onerror="{run}">'
        body = [
            f"{tag} <script>{run}</script> <iframe src={other.url}/b></iframe>",
            f"[a](javascript:{run}) [b](JaVa&#x53;cript:{run})",
            f"[c](data:text/html,x) <javascript:{run}>",
            f"![d]({other.url}/d.png) ![e](/{other.url[6:]}/e.png)",
            f"![[{other.url}/f.png]] ![[dot.gif]]",
            f'[[shop|{tag}]] [[x" onclick="{run}]] [g]({other.url} "\\" onfocus=\\"{run}")',
            f'## {tag}\n\n```"><script>{run}</script>\n{tag}\n```',
            f"`{tag}` <style>*{{color:red}}</style>",
            f"## Rules\n\n- {tag}",
        ]
        text = page_text(f"Hostile {tag}", "\n\n".join(body), slug="bad", aliases=f"['{tag}']")
        project.write("wiki/entities/bad.md", text)
        project.write("wiki/dot.gif", base64.b64decode(PIXEL))
        project.offline(observation(1, f"Billing shows {tag}", title=f"Hostile {tag}"))
        project.commit()
        views = [
            "/",
            "/rules",
            "/timeline",
            "/dashboard",
            "/search?q=hostile",
            "/history/entities/bad",
        ]
        for view in [*views, "/wiki/entities/billing", "/wiki/entities/bad"]:
            tab.goto(view)
            tab.get_by_role("combobox").fill("hostile")
            expect(tab.get_by_role("option").first).to_contain_text("<img")
            unsafe = (
                "body :is(script, iframe, style, [onerror], [onclick], [onfocus], [href*=':w'])"
            )
            assert not tab.locator(unsafe).count() and not tab.evaluate("window.ran")
        expect(tab.locator("article")).to_contain_text(f"<script>{run}</script>")
        assert tab.locator("article img").evaluate("image => image.naturalWidth") == 1
    assert not asked and not tab.complaints


def test_narrow_screen_needs_no_sideways_scrolling_and_the_theme_is_kept(billing, tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto("/")
    background = "getComputedStyle(document.body).backgroundColor"
    light = tab.evaluate(background)
    tab.get_by_label("Switch between light and dark").click()
    for view in (
        "/",
        "/rules",
        "/drift?wait",
        "/timeline",
        "/dashboard",
        "/wiki/entities/billing",
        "/history/entities/billing",
    ):
        tab.goto(view)
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert tab.evaluate(background) != light


def tile(tab, label):
    return tab.locator(".tiles .card", has_text=label).locator("strong")


def test_dashboard_counts_what_stands_after_undo_redo_and_without_commits(project, tab):
    rows, chart = [observation(n) for n in range(1, 6)], tab.locator(".chart h2 span").first
    project.offline(*rows, flags=("--limit", 3))
    project.run("undo")
    tab.goto("/dashboard")
    expect(tile(tab, "Ingested")).to_have_text("0")
    expect(tile(tab, "Undone")).to_have_text("3")
    expect(tab.get_by_text("3 undone observations")).to_contain_text("memwiki ingest --redo")

    project.offline(*rows, flags=("--redo",))
    project.configure(autoCommit=False)
    project.offline(*rows, observation(6, created_at_epoch=MARCH - 900 * DAY))
    tab.reload()
    expect(tile(tab, "Undone")).to_have_text("0")
    expect(tile(tab, "Ingested")).to_have_text("6")
    expect(chart).to_have_text("6")


def test_dashboard_has_the_figures_of_lint_and_status(harbor, browser):
    harbor.write("wiki/topics/lone.md", page_text("Lone", "Nothing links here.", type="topic"))
    lint, status = (harbor.run(name, "--json", code=None).json() for name in ("lint", "status"))
    levels = [level for level in ("error", "warning", "hint") for _ in lint[f"{level}s"]]
    assert {"warning", "hint"} <= set(levels)
    with harbor.served() as address, closing(browser.new_page(base_url=address)) as tab:
        tab.goto("/dashboard?wait")
        counts = tab.locator("#lint h2 span").inner_text()
        assert re.findall(r"(\d+) (error|warning|hint)", counts) == [
            (str(levels.count(level)), level) for level in ("error", "warning", "hint")
        ]
        assert harbor.run("lint", code=None).out.endswith(f": {counts}.\n")
        assert tab.locator("#lint .findings .tag").all_inner_texts() == levels
        figures = {label: status[label.lower()] for label in ("Pending", "Undone", "Pages")}
        for label, figure in (figures | {"Set aside": len(status["set_aside"])}).items():
            assert tile(tab, label).inner_text() == str(figure)
        expect(tab.locator("#context h2")).to_contain_text(f"{status['context_tokens']:,} of")
        expect(tab.locator("#health .notice")).to_have_count(len(status["problems"]))


def test_dashboard_shows_a_small_cost_and_an_editor_that_has_no_key(project, tab):
    project.write(".memwiki/usage.json", '{"2026-03-01": 900, "microdollars 2026-03-01": 400}')
    project.configure(provider="openai")
    tab.goto("/dashboard")
    expect(tab.locator(".chart h2", has_text="Cost")).to_have_text("Cost $0.0004")
    dot = tab.locator("dt", has_text="Editor").locator(".dot")
    expect(dot).to_have_class("dot unwell")
    expect(tab.locator("#health")).to_contain_text("No API key")
    project.configure(provider="offline")
    tab.reload()
    expect(dot).to_have_class("dot well")


@pytest.fixture
def slow_worker(project, address):
    """The source gives no answer until this event is set."""
    answer = Event()
    with Server(lambda *_: answer.wait(60) and Http(500, {})) as worker:
        project.configure(provider="offline", sources=["claude-mem"], claudeMemUrl=worker.url)
        yield answer
        answer.set()


def test_slow_check_fills_its_place_and_leaves_the_search_box_alone(tab, slow_worker):
    tab.goto("/dashboard")
    tab.get_by_role("combobox").fill("half a wor")
    expect(tab.locator("#lint")).to_contain_text("0 errors")
    expect(tab.locator("#health")).to_contain_text("Checking…")
    slow_worker.set()
    expect(tab.locator("#health")).to_contain_text("does not answer")
    expect(tab.get_by_role("combobox")).to_have_value("half a wor")
    assert not tab.complaints


def test_visit_after_a_slow_one_shows_nothing_old(project, scriptless, slow_worker):
    tab = scriptless
    tab.goto("/dashboard")
    project.write("wiki/topics/a.md", page_text("A", "[[nowhere]]", type="topic"))
    project.run("remember", "Refunds go through finance")
    tab.goto("/dashboard")
    assert "0 errors" not in tab.locator("#lint").inner_text()
    slow_worker.set()
    tab.locator("#health").get_by_role("link", name="Wait for the answer").click()
    expect(tab.locator("#health")).to_contain_text("does not answer")
    expect(tab.locator("#lint")).to_contain_text("broken_link")
    expect(tab.locator("#context")).to_contain_text("Refunds go through finance")


def test_dashboard_lists_what_is_not_yet_synced(project, browser, tmp_path):
    project.git("clone", "--bare", ".", tmp_path / "origin.git")
    project.git("remote", "add", "origin", tmp_path / "origin.git")
    project.configure(provider="offline", sources=["codex"])
    project.run("install", "--own-branch")
    project.run("sync")
    project.offline(observation(1))
    project.write(".memwiki/wiki/topics/tax.md", page_text("Tax", "By hand.", type="topic"))
    with project.served() as address, closing(browser.new_page(base_url=address)) as tab:
        tab.goto("/dashboard")
        card = tab.locator("#unsynced")
        expect(card.get_by_role("link", name="entities/billing.md")).to_contain_text("not pushed")
        expect(card.get_by_role("link", name="topics/tax.md")).to_contain_text("not committed")
        project.run("sync")
        tab.reload()
        expect(card).to_contain_text("Everything here is shared")


def under_days(tab):
    """The timeline's text, by the day that it stands under."""
    days, day = defaultdict(str), ""
    for row in tab.locator(".timeline li").all():
        day = row.locator("time").inner_text() or day
        days[day] += row.locator("div").inner_text()
    return days


def test_timeline_tells_a_decision_as_it_stood_on_each_day(project, model, tab):
    title, retried = "Use multi-part uploads", "A failed part is sent again"
    leads = {n: f"Uploads come in {parts} parts." for n, parts in ((1, 5), (22, 8), (29, 12))}
    for number, lead in leads.items():
        page = {"title": title, "type": "decision", "lead": lead}
        model.replies({"pages": [page | {"evidence": ["o1"]}]})
        project.ingest(observation(number, lead))
    model.replies({"claims": [claim(retried, page=title, heading="Decision")]})
    project.ingest(observation(31, retried))
    tab.goto("/timeline?only=decisions")
    assert {day: " ".join(text.split()) for day, text in under_days(tab).items()} == {
        "2026-04-01": f"decision revised {title} {retried}",
        "2026-03-30": f"decision revised {title} {leads[29]}",
        "2026-03-23": f"decision revised {title} {leads[22]}",
        "2026-03-02": f"decision {title} {leads[1]}",
    }
    expect(tab.locator(".timeline s")).to_have_text([leads[22], leads[1]])


def test_timeline_jumps_to_a_whole_week_and_says_when_one_is_cut(project, tab):
    def decide(title, day):
        text = page_text(title, type="decision", created_at=f"2026-03-{day:02}T09:00:00Z")
        project.write(f"wiki/decisions/{title}.md", text)

    for title, day in (("friday", 13), ("monday", 9), ("later", 16)):
        decide(title, day)
    tab.goto("/timeline")
    tab.get_by_label("Jump to").fill("2026-03-09")
    tab.get_by_label("Decisions only").check()
    tab.get_by_role("button", name="Show").click()
    assert tab.locator(".timeline .name").all_inner_texts() == ["friday", "monday"]
    expect(tab.locator(".week")).to_have_text("Week of 9 March 2026")

    for n in range(110):
        decide(f"thursday-{n}", 12)
    tab.reload()
    expect(tab.locator(".week")).to_have_text("Week of 9 March 2026, in part")
    expect(tab.locator(".timeline .name")).to_have_text(["monday"])
    tab.goto("/timeline")
    expect(tab.locator(".week")).to_have_text(
        ["Week of 16 March 2026", "Week of 9 March 2026, in part"]
    )


def test_timeline_tells_each_day_of_a_resumed_session(project, tab):
    session = {"memory_session_id": "resumed"}
    later = observation(4, "Refunds wait a day", "Refunds are logged", title="Delay refunds")
    project.offline(observation(1, title="Read the invoices") | session, later | session)
    tab.goto("/timeline")
    days = under_days(tab)
    assert "Read the invoices" in days["2026-03-02"] and "refunds" not in days["2026-03-02"]
    assert "resumed Delay refunds" in days["2026-03-05"]
    tab.get_by_role("link", name="Delay refunds").click()
    expect(tab.locator(".said:target")).to_contain_text("2026-03-05")


def test_timeline_goes_by_week_and_jumps_and_filters_without_the_script(project, scriptless):
    tab, choice = scriptless, observation(9, title="Keep cents", type="decision")
    project.offline(observation(1), observation(7), choice, observation(20))
    tab.goto("/timeline")
    weeks = tab.locator(".week")
    expect(weeks).to_have_text([f"Week of {day} March 2026" for day in (16, 9, 2)])
    tab.get_by_label("Jump to").fill("2026-03-12")
    tab.get_by_role("button", name="Show").click()
    expect(weeks).to_have_text([f"Week of {day} March 2026" for day in (9, 2)])
    tab.get_by_label("Decisions only").check()
    tab.get_by_role("button", name="Show").click()
    expect(tab.locator(".timeline .name")).to_have_text(["Keep cents"])


def test_every_search_result_and_backlink_can_be_reached(project, scriptless):
    tab = scriptless
    project.write("wiki/topics/hub.md", "# Hub")
    for n in range(120):
        project.write(f"wiki/topics/t{n}.md", page_text(f"T{n}", "Tax in [[hub]].", type="topic"))
    tab.goto("/search?q=tax")
    found, more = tab.locator("main .rows li"), tab.get_by_role("link", name="More results")
    for shown in (50, 100):
        expect(found).to_have_count(shown)
        more.click()
    expect(found).to_have_count(120)
    expect(more).to_have_count(0)

    tab.goto("/wiki/topics/hub")
    tab.get_by_role("link", name="All 120").click()
    first = found.locator(".name").all_inner_texts()
    tab.get_by_role("link", name="Next").click()
    expect(found).to_have_count(20)
    assert len({*first, *found.locator(".name").all_inner_texts()}) == 120


def test_start_of_a_word_finds_its_claim_and_opens_there(project, tab):
    facts = ("Billing retries a failed deployment twice", "Billing keeps all amounts in cents")
    project.offline(observation(1, *facts))
    tab.goto("/")
    for typed, fact in zip(("deploym", "cen"), facts, strict=True):
        tab.get_by_role("combobox").fill(typed)
        expect(tab.get_by_role("option").first).to_contain_text(fact)
    tab.keyboard.press("Enter")
    expect(tab.locator(".said:target")).to_contain_text("amounts in cents")


def test_note_under_a_claim_does_not_make_it_reworded(project, tab):
    project.offline(observation(1, "Billing keeps amounts in cents", "Billing runs every night"))
    page = "wiki/entities/billing.md"
    project.write(page, re.sub("(?m)^- .*cents.*", r"\g<0>\n  - Ask Ada", project.read(page)))
    project.edit(page, "every night", "each night")
    tab.goto("/wiki/entities/billing")
    expect(tab.locator("article .human")).to_contain_text(["Ask Ada", "each night"])
    evidence = tab.get_by_label("Evidence", exact=True)
    tab.locator("article .machine", has_text="cents").locator(".cite").click()
    expect(evidence).to_contain_text("edited by offline")
    expect(evidence).not_to_contain_text("reworded")
    tab.locator("article .human .cite").click()
    expect(evidence.nth(1)).to_contain_text("reworded")


def test_address_from_before_a_move_leads_to_the_page(project, tab):
    project.offline(observation(1))
    project.run("mv", "billing", "Invoicing")
    project.run("mv", "invoicing", "topics/payments")
    for view in ("wiki", "history"):
        tab.goto(f"/{view}/entities/billing#h-billing-rule-1")
        expect(tab).to_have_url(f"/{view}/topics/payments#h-billing-rule-1")


def test_foreign_wiki_shows_its_subfolders_and_dates(project, tab):
    project.write("wiki/notes/a.md", "---\ndate: 2024-05-06\n---\n# Kickoff\n")
    project.write("wiki/notes/ops/db/b.md", "---\nlast_updated: 2025-07-08\n---\n# Backups\n")
    tab.goto("/wiki/notes")
    expect(tab.locator("main .rows time")).to_have_text(["2024-05-06"])
    for folder in ("ops/", "db/"):
        tab.get_by_label("Subfolders").get_by_role("link", name=folder).click()
    tab.get_by_role("link", name="Backups").click()
    expect(tab.locator("aside")).to_contain_text("2025-07-08")
    tab.goto("/")
    expect(tab.locator(".card", has_text="Notes").locator(".name")).to_have_text(
        ["Backups", "Kickoff"]
    )


def test_graphs_labels_lie_apart_and_on_the_screen_of_a_phone(project, tab):
    titles = [f"WHERE WE WROTE DOWN HOW MONEY MOVES {n}" for n in range(3)]
    for n, title in enumerate(titles):
        project.write(f"wiki/topics/t{n}.md", f"# {title}\n\n[[t0]] [[t1]] [[t2]]")
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto("/wiki/topics/t0")
    boxes = [label.bounding_box() for label in tab.locator(".graph :is(h2, a)").all()]
    assert len(boxes) == 6
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 360 for box in boxes)
    assert all(upper["y"] + upper["height"] <= lower["y"] for upper, lower in pairwise(boxes))


def test_rules_tell_who_said_them_how_often(project, home, model, tab):
    rule = "Never use floats for money."
    project.configure(sources=["claude-code"])
    model.reply = filing(rules=[rule])
    asked = [("Ada", "Mend the invoices"), ("Bo", "Add a refund page"), ("Ada", "Export all taxes")]
    for n, (name, task) in enumerate(asked):
        steps = [("user", f"{task}. {rule}"), ("assistant", "It is done.")]
        lines = claude_lines(project.root, steps, f"session-{n}", MARCH + n * DAY)
        claude_file(home, project.root, f"session-{n}").write_text("".join(lines))
        project.git("config", "user.name", name)
        project.git("config", "user.email", f"{name}@example.invalid")
        project.run("ingest")
    project.write("wiki/topics/team.md", page_text("Team", "## Rules\n\n- Ask first", type="topic"))
    tab.goto("/")
    tab.get_by_role("link", name="Rules").click()
    expect(tab.locator(".rule", has_text="Ask first")).to_contain_text("written by hand")
    said = tab.locator(".rule", has_text=rule)
    expect(said).to_contain_text("said in 3 sessions by 2 people · Ada, Bo")
    said.get_by_text("In their words").click()
    said.locator("blockquote", has_text="Bo").get_by_role("link").click()
    expect(tab.locator(".said:target")).to_contain_text(rule)


def test_search_finds_what_was_said_and_opens_at_the_passage(project, home, tab):
    project.configure(provider="offline", sources=["claude-code"])
    project.offline(observation(1, "Billing sends refunds through the bank"))
    opening, steps = "I looked into it, and this is what I found.", []
    for n in range(30):
        found = (
            "Refunds wait for `settle()` at <b>midnight</b>." if n == 20 else f"Step {n} is done."
        )
        steps += [("user", f"Take step {n} of the plan"), ("assistant", f"{opening}\n\n{found}")]
    claude_file(home, project.root).write_text("".join(claude_lines(project.root, steps)))
    project.run("ingest")
    tab.goto("/search?q=refunds")
    rows = tab.locator("main .rows li")
    expect(rows.first).to_contain_text("through the bank")
    said = rows.filter(has=tab.locator(".tag", has_text="said"))
    expect(said).to_contain_text(re.compile("2026-03-01.*Agent: .*Refunds wait", re.DOTALL))
    said.get_by_role("link").click()
    expect(tab.locator("h1 .tag")).to_have_text("said")
    expect(tab.locator(":target")).to_contain_text("Refunds wait for settle() at <b>midnight</b>.")
    expect(tab.locator(":target")).to_be_in_viewport(ratio=1)
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 360 and not tab.complaints


def test_drifted_claim_stands_beside_the_codes_diff(billing, tab):
    tab.goto("/")
    tab.get_by_role("link", name="Drift").click()
    doubt = tab.locator(".doubt", has_text="Billing rounds in")
    expect(doubt.locator(".removed")).to_have_text("def round_total(): pass")
    expect(doubt.locator(".added")).to_have_text("def total(): pass")
    doubt.get_by_role("link", name="Billing rounds in").click()
    tab.locator(".said:target .cite").click()
    expect(tab.get_by_label("Evidence", exact=True).locator(".added")).to_contain_text("def total")
    assert not tab.complaints


def test_viewer_follows_the_wiki_to_its_own_branch_and_says_when_it_is_gone(project, tab):
    project.configure(provider="offline")
    project.offline(observation(1))
    tab.goto("/wiki/entities/billing")
    project.run("install", "--own-branch")
    project.offline(observation(2))
    project.write(".memwiki/wiki/topics/tax.md", page_text("Tax", "[[billing]]", type="topic"))
    tab.reload()
    assert "applies rule 2" in tab.locator("article").inner_text()
    tab.get_by_role("link", name="Backlinks 2").click()
    expect(tab.locator("main .rows")).to_contain_text("Tax")
    tab.goto("/dashboard?wait")
    expect(tile(tab, "Pages")).to_have_text(str(project.run("status", "--json").json()["pages"]))
    project.wiki.rename(project.root / "elsewhere")
    tab.reload()
    expect(tab.locator(".empty")).to_contain_text("is gone. memwiki install brings it back.")


def test_empty_views_advise_only_what_would_fill_them(project, home, model, tab):
    def advised(*views):
        commands = []
        for view in views:
            tab.goto(view)
            commands.append(tuple(dict.fromkeys(tab.locator(".advice code").all_inner_texts())))
        assert len(set(commands)) == 1, commands
        return commands[0]

    views = ("/timeline", "/timeline?only=decisions", "/dashboard?wait")
    choose = ("memwiki install --provider NAME", "memwiki ingest --prompt")
    project.configure(provider="offline", sources=["claude-code"])
    steps = [("user", "Never use floats for money."), ("assistant", "I will not.")]
    claude_file(home, project.root).write_text("".join(claude_lines(project.root, steps)))
    project.run("ingest")
    assert advised(*views) == (*choose, "memwiki ingest")
    assert advised("/rules") == (*choose, "memwiki ingest --rules-first")

    model.serve(project)
    model.reply = filing(rules=["Never use floats for money."])
    assert advised(*views) == ("memwiki ingest",)
    project.run("ingest")
    assert advised("/timeline?only=decisions") == ()
    project.run("undo")
    assert advised(*views, "/rules") == ("memwiki ingest --redo",)
    project.run("ingest", "--redo")
    assert advised("/timeline", "/rules", "/dashboard?wait") == ()


def test_evidence_names_its_session_and_opens_it_with_the_heading_in_sight(phone):
    phone.goto("/wiki/decisions/prevent-overlapping-bookings-with-an-exclusion-constraint")
    phone.locator(".cite").first.tap()
    link = phone.get_by_label("Evidence", exact=True).get_by_role("link")
    assert link.inner_text().startswith("Session: ")
    link.tap()
    expect(phone.locator(":target")).to_be_in_viewport()
    heading = phone.locator(":target").locator("xpath=preceding::h2[1]").bounding_box()
    assert heading["y"] >= phone.locator(".top").bounding_box()["height"]


def test_shift_enter_lists_all_results_in_the_same_window(browser, demo_address):
    with closing(browser.new_page(base_url=demo_address)) as tab:
        tab.goto("/")
        tab.get_by_role("combobox").fill("berth & tide")
        tab.keyboard.press("Shift+Enter")
        expect(tab.locator("h1")).to_have_text("Results for “berth & tide”")
        assert tab.context.pages == [tab]


PHONE_VIEWS = (
    "/",
    "/drift?wait",
    "/timeline",
    "/dashboard?wait",
    "/search?q=berth",
    "/wiki/sessions",
    "/wiki/log",
    "/wiki/entities/billing",
    "/history/entities/billing",
)


def test_phone_has_a_named_logo_and_targets_for_a_finger(phone):
    low = "all => all.filter(e => e.offsetHeight < 44).map(e => e.outerHTML.slice(0, 90))"
    in_a_sentence = "article a, p:not(.pager, .crumbs, .fed) a"
    targets = f":is(a[href], button, summary, label, #search):not({in_a_sentence}, .skip):visible"
    for view in PHONE_VIEWS:
        phone.goto(view)
        assert not phone.locator(targets).evaluate_all(low), view
        assert phone.evaluate("document.documentElement.scrollWidth") == 360
    assert phone.get_by_role("banner").get_by_role("link").inner_text() == "harbor"


def test_no_date_breaks_in_the_middle(phone):
    broken_dates = """() => {
        const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
        for (let text; (text = texts.nextNode()); )
            for (const date of text.data.matchAll(/\\d{4}-\\d\\d-\\d\\d/g)) {
                const range = new Range();
                range.setStart(text, date.index);
                range.setEnd(text, date.index + 10);
                if (range.getClientRects().length > 1) broken.push(text.data.slice(0, 90));
            }
        return broken;
    }"""
    for view in PHONE_VIEWS:
        phone.goto(view)
        for width in (320, 360, 390):
            phone.set_viewport_size({"width": width, "height": 640})
            assert not phone.evaluate(broken_dates), view
