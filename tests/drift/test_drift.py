import json

import pytest

from tests.project import observation

CODE = "src/billing/rules.py"
SOURCE = "def round_total():\n    pass\n" + "".join(f"LIMIT_{n} = {n}\n" for n in range(20))
FACTS = "Totals are rounded by round_total() once", "Invoices go out monthly"


@pytest.fixture
def wiki(project):
    project.write(CODE, SOURCE)
    project.commit()
    project.offline(observation(1, *FACTS, type="bugfix"))
    return project


def drifted(project):
    warnings = project.run("lint", "--json").json()["warnings"]
    return [warning["detail"] for warning in warnings if warning["rule"] == "drifted"]


@pytest.mark.parametrize("committed", [True, False])
def test_a_symbol_that_left_the_code_is_found_and_left_out_of_context(wiki, committed):
    wiki.edit(CODE, "round_total", "total")
    if committed:
        wiki.commit()
    when = wiki.head()[:7] if committed else "a change that is not committed"
    assert drifted(wiki) == [
        f"`round_total` left the code in {when}: Totals are rounded by `round_total()` once"
    ]
    for flags in ([], ["--for", "billing totals and invoices"]):
        told = wiki.run("context", *flags).out
        assert ("round_total" in told, "monthly" in told) == (False, True)
    assert "drifted: `round_total`" in wiki.run("show", "billing", "--why").out


def test_a_claim_does_not_drift_only_because_its_evidence_file_went(wiki):
    wiki.git("rm", CODE)
    wiki.commit()
    assert [detail for detail in drifted(wiki) if "monthly" in detail] == []


def test_a_symbol_is_followed_through_renames(wiki):
    for old, new in ((CODE, "src/a.py"), ("src/a.py", "src/b.py")):
        wiki.git("mv", old, new)
        wiki.commit()
    assert drifted(wiki) == []
    wiki.edit("src/b.py", "round_total", "total")
    assert len(drifted(wiki)) == 1


def test_these_are_no_drift(wiki):
    wiki.offline(
        observation(2, "Billing reads `never_in_code` from the environment"),
        observation(
            3, "Billing has a scratch file", files_modified=json.dumps(["tmp/untracked.py"])
        ),
        observation(4, "Billing no longer calls LIMIT_3"),
    )
    wiki.edit(CODE, "def round_total():\n    pass\n", "")
    wiki.edit(CODE, "LIMIT_3 = 3\n", "")
    wiki.write("src/money.py", "def round_total(): ...\n")
    assert drifted(wiki) == []
    (wiki.root / CODE).rename(wiki.root / "src/rules.py")  # a move that git has not been told of
    assert drifted(wiki) == []


def test_a_move_under_a_new_name_is_no_drift_before_it_is_staged(wiki):
    (wiki.root / CODE).rename(wiki.root / "src/billing/vat.py")
    assert drifted(wiki) == []


def test_a_ban_that_was_obeyed_is_no_drift(wiki):
    wiki.offline(observation(2, "Refunds must not use `round_total`", f"Never commit `{CODE}`"))
    wiki.git("rm", CODE)
    assert [detail.partition(": ")[2][:6] for detail in drifted(wiki)] == ["Totals"]


def test_the_overview_leaves_drifted_claims_out(wiki):
    wiki.edit(CODE, "round_total", "total")
    wiki.run("consolidate")
    overview = wiki.read("wiki/topics/overview.md")
    assert ("round_total" in overview, "monthly" in overview) == (False, True)
