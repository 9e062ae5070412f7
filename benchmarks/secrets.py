"""How many secrets are redacted, and what redaction takes from real histories and wikis."""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path

from memwiki.capture.happenings import Follower
from memwiki.privacy.personal import personal_data
from memwiki.privacy.redactor import Redactor
from memwiki.privacy.secrets import find_secrets
from memwiki.sources.paths import Place
from memwiki.sources.transcripts.lines import transcripts_under
from memwiki.sources.transcripts.source import sessions_in
from memwiki.text.encoding import text_in


def texts_in(folder: Path) -> Iterator[str]:
    """A wiki's pages, or what an ingest would have to redact of a folder of transcripts."""
    for page in sorted(folder.rglob("*.md")):
        yield text_in(page.read_bytes())
    for session in (s for path in transcripts_under(folder) for s in sessions_in(path)):
        for found in map(Follower(Place(session.folder, "")).follow, session.events):
            yield from (*found.edited, *found.read, *(found.tasks or ()))
            yield from (passage.text for passage in found.passages)


def score(forms: Path) -> None:
    rows, redactor = list(map(json.loads, forms.read_bytes().splitlines())), Redactor()

    def is_left(text: str, secret: str) -> bool:
        """Half of it is too much."""
        half, around, after = (
            max(len(secret) // 2, 4),
            text.replace(secret, ""),
            redactor.text(text),
        )
        pieces = (secret[n : n + half] for n in range(len(secret) - half + 1))
        return any(after.count(piece) > around.count(piece) for piece in pieces)

    missed = [row for row in rows if is_left(row["text"], row["secret"])]
    print(*(f"missed: {row['text']!r}" for row in missed), sep="\n")
    print(f"{len(rows) - len(missed)} of {len(rows)} redacted")


def redactions(text: str) -> Iterator[tuple[str, str]]:
    """What is taken, and that within its surroundings."""
    for start, end in (*(secret[:2] for secret in find_secrets(text)), *personal_data(text)):
        before, taken = text[max(0, start - 70) : start], text[start:end]
        yield taken, f"{before}⟦{taken[:80]}⟧{text[end : end + 30]}"


def list_redactions(folders: list[Path], most: int) -> None:
    found = dict(pair for f in folders for text in texts_in(f) for pair in redactions(text))
    lines = sorted(found.values())
    print(*map(repr, random.Random(0).sample(lines, min(most, len(lines)))), sep="\n")
    print(f"{len(found)} different texts were redacted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--forms", type=Path, help="JSON Lines with `text` and `secret`")
    parser.add_argument("--sample", type=int, default=100, help="so many redactions are listed")
    parser.add_argument("folders", type=Path, nargs="*", help="wikis, or transcripts")
    given = parser.parse_args()
    if given.forms:
        score(given.forms)
    if given.folders:
        list_redactions(given.folders, given.sample)


if __name__ == "__main__":
    main()
