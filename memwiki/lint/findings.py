"""The rules by name, and what they report."""

from typing import NamedTuple

ERRORS = (
    "broken_link", "invalid_frontmatter", "invalid_slug", "conflict_markers",
    "unbalanced_human_block", "secret", "unreadable",
)  # fmt: skip
WARNINGS = (
    "orphan", "fuzzy_duplicate", "stale", "duplicate_id", "duplicate_name", "ambiguous_link",
    "dead_citation", "oversized", "unmerged_redirect", "newer_format", "drifted", "disputed",
    "broken_import", "forgotten", "returned", "parted", "exported_rules", "not_text",
)  # fmt: skip
HINTS = ("changed",)
LEVELS = ("error", "warning", "hint")


class Finding(NamedTuple):
    page: str
    line: int
    rule: str
    detail: str
    claim: str = ""
    code_file: str = ""
    code_line: int = 0
    """These three are of a claim that the code speaks against."""

    @property
    def is_error(self) -> bool:
        return self.rule in ERRORS

    @property
    def level(self) -> str:
        return "error" if self.is_error else "hint" if self.rule in HINTS else "warning"

    def as_json(self) -> dict[str, object]:
        fields = self._fields if self.claim else self._fields[:4]
        return dict(zip(fields, self, strict=False))

    def as_line(self, file: str) -> str:
        return f"{file}:{self.line}: {self.level} {self.rule}: {self.detail}"
