import pytest

from memwiki.editors.answer import portable_schema
from memwiki.text.grounding import Evidence
from memwiki.text.likeness import may_supersede, same_subject
from memwiki.text.tokens import estimate_tokens
from tests.project import observation, page_text
from tests.scripted import claim, first_facts, shown_as

BILLING = "entities/billing.md"


def described(title, type="entity", **fields):
    return {"title": title, "type": type, "evidence": ["o1"], **fields}


def supersede(model, old, new):
    model.reply = lambda prompt: {"claims": [claim(new, "supersede", claim=shown_as(prompt, old))]}


def test_the_schema_is_the_portable_subset():
    def check(node):
        assert node.keys() <= {
            "type",
            "enum",
            "items",
            "properties",
            "required",
            "additionalProperties",
        }
        if node["type"] == "object":
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False
        for child in [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]:
            check(child)

    check(portable_schema())


def test_a_run_says_where_observations_go_and_what_it_cost(project, model):
    result = project.ingest(observation(1))
    assert f"to m at {model.url.removeprefix('http://')}" in result.err
    assert all(word in result.out for word in ("Created", "Refused 0", "1 call", "tokens in"))


@pytest.mark.parametrize(("allowed", "policy"), [(False, "deny"), (True, "allow")])
def test_openrouter_is_told_about_stored_prompts(project, model, allowed, policy):
    model.serve(project, provider="openrouter", allowDataCollection=allowed)
    project.ingest(observation(1))
    assert model.requests[0]["provider"] == {"data_collection": policy, "require_parameters": True}
    assert model.requests[0]["response_format"]["json_schema"]["strict"] is True


def test_all_page_types_are_made_and_linked(project, model):
    pages = [
        described(
            "Billing",
            kind="service",
            lead="Billing charges through [[Stripe]].",
            aliases=["invoicing"],
        ),
        described("Stripe"),
        described(
            "Rounding", "Topic", kind="", identifiers={}, prerequisites=["Billing", "Nowhere"]
        ),
        described("Store cents", "decision", status="proposed"),
        described("Refund", "skill"),
    ]
    steps = [claim(text, page="Refund", heading="Steps") for text in ("Find it.", "Refund it.")]
    model.replies(
        {
            "pages": pages,
            "claims": [claim("Billing skips [[rounding|this]] and [[cents]]."), *steps],
        }
    )
    project.ingest(
        observation(1, "Billing, or invoicing, stores cents in Stripe for refund and rounding")
    )
    billing = project.page(BILLING)
    assert "through [[entities/stripe|Stripe]]." in billing.render()
    assert project.claims(BILLING) == ["Billing skips [[topics/rounding|this]] and cents."]
    assert (billing.head.word("kind"), billing.head.items("aliases")) == ("service", ["invoicing"])
    assert project.page("entities/stripe.md").head.number("confidence") == 0.3
    assert project.page("topics/rounding.md").head.items("prerequisites") == [
        "[[entities/billing|Billing]]"
    ]
    assert project.page("decisions/store-cents.md").head.word("status") == "proposed"
    assert "\n2. Refund it." in project.read("wiki/skills/refund.md")
    assert project.errors() == []


def test_every_title_gets_a_page_of_its_own(project, model):
    titles = ["测试文档", "知识库", "🎉", "C++", "C#", "C", "हिन्दी", "CON", "a?b", "a!b"]
    model.replies({"claims": [claim(f"It is {title}", page=title) for title in titles]})
    project.ingest(observation(1, " ".join(titles)))
    made = [project.page(f"entities/{name}").title for name in project.files("wiki/entities")]
    assert sorted(made) == sorted([*titles, "shop"])
    assert project.errors() == []


def test_a_title_may_be_another_form_of_a_word_in_the_evidence():
    assert Evidence(["Old refs are pruned"]).mentions("Pruning")
    assert not Evidence(["Old refs are pruned"]).mentions("Printing")


def test_one_subject_has_one_page_whatever_type_is_asked_for(project, model):
    project.write("wiki/entities/redis.md", page_text("Rédis", slug="redis", aliases="[the cache]"))
    names = ["REDIS", "The-Cache", "redis-cluster"]
    pages = [described(name, "topic") for name in names]
    model.replies(
        {"pages": pages, "claims": [claim(f"Redis fact {n}", page=p) for n, p in enumerate(names)]}
    )
    project.ingest(observation(1, "Redis cluster cache 0 1 2"))
    assert project.claims("entities/redis.md") == ["Redis fact 0", "Redis fact 1"]
    assert list(project.files("wiki/topics")) == ["redis-cluster.md"]


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_the_newer_evidence_stands_in_either_order_of_arrival(project, model, order):
    facts = {1: "Billing listens on port 80", 2: "Billing listens on port 81"}
    first, second = order
    project.ingest(observation(first, facts[first]))
    supersede(model, facts[first], facts[second])
    project.ingest(observation(second, facts[second]))
    assert project.claims(BILLING) == [facts[2]]
    assert project.claims(BILLING, struck=True) == [f"~~{facts[1]}~~"]


def test_a_claim_about_something_else_supersedes_nothing(project, model):
    project.ingest(observation(1, "Billing uses Stripe"))
    supersede(model, "Billing uses Stripe", "Stripe uses Kafka")
    assert "about something else" in project.ingest(observation(2, "Stripe uses Kafka")).out
    assert project.claims(BILLING) == ["Billing uses Stripe", "Stripe uses Kafka"]


def test_evidence_against_a_persons_claim_goes_beside_it(project, model):
    project.ingest(observation(1, "Billing listens on port 80"))
    project.edit(f"wiki/{BILLING}", "port 80", "port 80, always")
    supersede(model, "Billing listens on port 80, always", "Billing listens on port 81")
    project.ingest(observation(2, "Billing listens on port 81"))
    assert project.claims(BILLING) == [
        "Billing listens on port 80, always",
        "Billing listens on port 81",
    ]
    assert project.ledger()[-1]["disputed"]


def test_a_finished_task_is_retired(project, model):
    model.replies({"claims": [claim("Billing lacks refunds", heading="Open")]})
    project.ingest(observation(1, "Billing lacks refunds"))
    model.reply = lambda p: {"claims": [claim(op="retire", claim=shown_as(p, "Billing lacks"))]}
    project.ingest(observation(2, "Billing has refunds now"))
    assert project.claims(BILLING, struck=True) == ["~~Billing lacks refunds~~"]
    assert "## Open" not in project.read(f"wiki/{BILLING}")


def test_what_the_evidence_does_not_bear_out_is_refused_and_shown(project, model):
    bad = [
        claim("Billing retries 7 times"),
        claim("Billing calls `charge_card()`"),
        claim("Billing talks to Kafka"),
        claim("Billing retries", evidence="o9"),
        claim("It retries", page="Zookeeper"),
        claim(op="retire", claim="c1"),
    ]
    model.replies({"claims": [*bad, claim("Billing retries 1024 times in `src/billing/`.")]})
    report = project.ingest(observation(1, "Billing retries 1,024 times"), flags=["--json"]).json()
    assert len(report["refusals"]) == len(bad)
    assert "“Kafka” is not in its evidence" in report["refusals"][2]
    assert project.claims(BILLING) == ["Billing retries 1024 times in `src/billing/`."]


@pytest.mark.parametrize(
    "text",
    [
        "Retries stop after 3 tries.",
        "The `MAX_TRIES` limit is in `jobs/Queue.py`.",
        "It is Redis-backed, with APIs.",
    ],
)
def test_a_fair_rewording_is_grounded(text):
    evidence = Evidence(
        ["stops after three attempts", "maxTries", "src/jobs/queue.py", "redis API"]
    )
    assert evidence.unsupported(text) == ""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("A uses B", "B uses C", False),
        ("A uses B", "A uses C", True),
        ("A uses B", "C uses A", False),
        ("Service A uses Redis", "Service B uses Kafka", False),
        ("The billing service stops after 3 tries", "The cache service stops after 4 tries", False),
        ("A job is tried 3 times.", "Jobs are tried 5 times.", True),
        ("The API listens on port 80.", "The API server now listens on port 81.", True),
        ("Redis is the queue's store.", "Postgres replaces Redis as the queue's store.", True),
        ("The billing service uses the Stripe API", "The Stripe API uses Kafka", False),
        (
            "The basic plan allows exports, sharing and search.",
            "The four plans are free, basic, team and business; basic allows exports and search.",
            True,
        ),
        ("服务端口是80", "服务端口是81", True),
    ],
)
def test_same_subject(old, new, same):
    assert same_subject(old, new) == same


def test_a_new_value_is_no_next_link():
    old = "The boiler rests at least 480 seconds between burns, to spare the igniter."
    assert may_supersede(old, "The boiler rests at least 300 seconds between burns.", True)


def test_the_prompt_does_not_grow_with_the_wiki(project, model):
    def prompt_size(pages):
        for n in pages:
            body = "\n".join(
                f"- Billing applies rule {m} to invoices of kind {n}." for m in range(9)
            )
            project.write(f"wiki/topics/rule-{n}.md", page_text(f"Rule {n}", body, type="topic"))
        project.ingest(observation(len(model.prompts)))
        return estimate_tokens(model.prompts[-1])

    small = prompt_size(range(50))
    assert prompt_size(range(50, 400)) < 1.3 * small


def test_batches_fit_the_window_that_the_server_reports(project, model):
    model.routes["/v1/models"] = {"data": [{"id": "m", "meta": {"n_ctx": 4096}}]}
    rows = [observation(n, narrative="Invoices are long. " * 100) for n in range(6)]
    project.ingest(*rows, observation(9, narrative="Endless. " * 20_000))
    assert len(project.ledger()) == 7
    for request in model.requests:
        sent = "".join(message["content"] for message in request["messages"])
        assert estimate_tokens(sent) + request["max_tokens"] <= 4096


def test_a_project_can_override_the_prompt(project, model):
    project.write("wiki/.prompts/editor.md", "The team's words.")
    project.ingest(observation(1))
    project.write(".memwiki/prompts/editor.md", "My words.")
    project.ingest(observation(2))
    assert [r["messages"][0]["content"] for r in model.requests] == [
        "The team's words.",
        "My words.",
    ]


def test_edit_saved_during_model_call_survives(project, model):
    project.ingest(observation(1))
    path = f"wiki/{BILLING}"

    def edit_then_answer(prompt):
        project.edit(path, "# Billing\n", "# Billing\n\nTyped while it was thinking.\n")
        return first_facts(prompt)

    model.reply = edit_then_answer
    result = project.ingest(observation(2))
    assert "Typed while it was thinking." in project.read(path)
    assert "rule 2" in project.read(path)
    assert project.status() == [f" M {path}"]
    assert "Left for you to commit" in result.err


def test_claims_for_a_page_with_ambiguous_frontmatter_wait_until_it_is_mended(project, model):
    text = "---\ntitle: Billing: rules\n---\nMine.\n"
    project.write(f"wiki/{BILLING}", text)
    elsewhere = claim("Billing applies rule 2", page="Rule", evidence="o2")
    model.replies({"claims": [claim("Billing applies rule 1"), elsewhere]})
    rows = observation(1), observation(2)
    assert "line 2" in project.ingest(*rows, code=1).err
    assert (project.read(f"wiki/{BILLING}"), len(project.ledger())) == (text, 1)
    project.edit(f"wiki/{BILLING}", "Billing: rules", "Billing")
    project.ingest(*rows)
    assert project.claims(BILLING) == ["Billing applies rule 1 to invoices"]


def test_quick_batches_of_a_backfill_share_commits_and_all_are_committed(
    project, model, monkeypatch
):
    monkeypatch.setattr("memwiki.ingest.editing._BACKFILL", 30)
    monkeypatch.setattr("memwiki.ingest.editing._BACKFILL_SECONDS", 3600)
    rows = [observation(number, memory_session_id=f"s{number // 20}") for number in range(60)]
    report = project.ingest(*rows, flags=["--json"]).json()
    assert report["calls"] >= 3 and len(report["commits"]) == 1
    assert len(project.ledger()) == 60 and not project.status()
    project.run("undo")
    assert "rule 59" not in project.text("wiki/entities")


@pytest.mark.parametrize("op", ["retire", "supersede"])
@pytest.mark.parametrize(
    "by_hand",
    [
        lambda line: line.replace("port 80", "port 80, always"),
        lambda line: f"<!-- human:start -->\n{line}\n<!-- human:end -->",
        lambda line: f"{line}\n  - Ask ops before you change it.",
    ],
    ids=["reworded", "in a human block", "with a note under it"],
)
def test_no_operation_strikes_a_claim_that_has_become_a_persons(project, model, op, by_hand):
    old, new, path = "Billing listens on port 80", "Billing listens on port 81", f"wiki/{BILLING}"
    project.ingest(observation(1, old))
    (line,) = (line for line in project.read(path).splitlines() if old in line)

    def edit_then_answer(prompt):
        project.edit(path, line, by_hand(line))
        return {"claims": [claim(new, op, claim=shown_as(prompt, old))]}

    model.reply = edit_then_answer
    project.ingest(observation(2, new))
    assert by_hand(line) in project.read(path)
    assert project.claims(BILLING, struck=True) == []
