"""What the project is, from its README, for a wiki that does not say."""

import re
from pathlib import Path

from memwiki.privacy.escapes import strip_terminal_escapes
from memwiki.privacy.secrets import redact_secrets
from memwiki.text.encoding import decode
from memwiki.wiki.claims import plain

_PROSE = re.compile(r"[*_]*[^\W\d].{20,500}[.。]", re.DOTALL)


def readme_opening(readme: Path) -> list[str]:
    """The first paragraph of prose, if there is one near the top."""
    with readme.open("rb") as file:
        text = decode(file.read(4096))[0].replace("\r", "").partition("```")[0]
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^#.*", "", text))
    found = (prose[0] for paragraph in paragraphs if (prose := _PROSE.match(paragraph.strip())))
    return [redact_secrets(strip_terminal_escapes(plain(prose))) for prose in found][:1]
