"""Count a wiki's claims, and print a random sample of them for a model or a person to judge."""

import argparse
import random
from pathlib import Path

from benchmarks.evaluation import knowledge_pages
from memwiki.wiki.body import RULES
from memwiki.wiki.claims import plain

_JUDGE = """\
Each line is a claim from a software project's wiki, after its page and heading. Label each:
- useful: a developer who returns in a month would want it, and the code alone would not tell it:
  a rule, a choice with its reason, a symptom with its cause, a trap, open debt, what a thing is for
- noise: true, but only what was done, what any file says for itself, or of no lasting interest
- unclear: it makes no sense alone
- false: its evidence, on the session page that it cites, does not bear it out
For each line of the second list, say whether it is a standing instruction that a person gave.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--sample", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    wiki = given.project / "wiki"
    claims = [
        (block.section, f"{page.title} › {' › '.join(block.section)}: {plain(claim.text)}")
        for page in knowledge_pages(wiki)
        for block, claim in page.claims()
        # What `install` took from the README, and links to other pages, are not an editor's work.
        if claim.sessions and not claim.link and not block.is_superseded
    ]
    sessions = len(list((wiki / "sessions").glob("*.md")))
    print(f"{len(claims)} claims from {sessions} sessions: {len(claims) / sessions:.2f} each\n")
    sample = random.Random(given.seed).sample(claims, min(given.sample, len(claims)))
    rules = [claim for claim in claims if claim[0] == (RULES,)]
    print(_JUDGE)
    for title, chosen in (("Claims", sample), ("Rules", rules)):
        print(f"# {title}", *(f"{n}. {line}" for n, (_, line) in enumerate(chosen, 1)), sep="\n")


if __name__ == "__main__":
    main()
