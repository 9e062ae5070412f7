"""Page types, and how titles become names to match and file names."""

import re
import unicodedata

FOLDERS = {
    "entity": "entities",
    "decision": "decisions",
    "topic": "topics",
    "skill": "skills",
    "session": "sessions",
}
TYPES = {folder: page_type for page_type, folder in FOLDERS.items()}
LEDGER, TEAM_FILE = ".ledger", "memwiki.json"
MARKS_FILE = f"{LEDGER}/forgotten.jsonl"
WIKI_FOLDERS = ("wiki/", ".memwiki/wiki/")
"""From a repository's top: inside the code's branches, and on its own."""
LINTER_SETTINGS = (".markdownlint.json", ".prettierrc.json")
"""They keep a project's own linters, whatever their settings, from failing on the wiki."""
OWN_DOT_NAMES = (LEDGER, ".prompts", ".gitattributes", *LINTER_SETTINGS)
"""The hidden files and folders that are part of a wiki."""
OVERVIEW = "topics/overview.md"
NOTES, PINNED, REASONS = "Notes", "Pinned", "Reasons"
"""The titles of the pages on which `remember` files what has no page of its own."""
KINDS = ("repo", "service", "api", "tool", "person", "unknown")
DATE_KEYS = {
    "created_at": ("created_at", "created", "date"),
    "updated_at": ("updated_at", "updated", "last_updated"),
}
"""Each with the keys that other tools write for it."""
ENTITY_WORDS = {"kind": KINDS, "status": ("active", "archived", "unknown")}
MANIFEST = "Manifest"
"""The heading under which `install` notes what the project's manifest says."""
DECISION_STATUSES = ("proposed", "accepted", "superseded")
AUTHORS = ("memwiki", "human", "mixed")

_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_ASCII_SLUG = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_SLUG_BYTES = 80


def slugify(title: str) -> str:
    """Lower-case words in any script, joined by hyphens and legal on every file system."""
    text = unicodedata.normalize("NFKC", title).lower()
    text = re.sub(r"(?<=\w)\++(?!\w)", lambda m: " plus" * len(m[0]), text)
    text = re.sub(r"(?<=\w)#(?!\w)", " sharp", re.sub(r"['’]", "", text))
    words = "".join(_slug_letter(char) for char in text).split()
    if not words:
        words = re.findall(r"\w+", " ".join(unicodedata.name(c, "") for c in text[:3]).lower())
    slug = "-".join(words) or "page"
    if len(slug.encode()) > _SLUG_BYTES:
        slug = slug.encode()[:_SLUG_BYTES].decode(errors="ignore").rsplit("-", 1)[0]
    return f"{slug}-page" if _WINDOWS_DEVICE.fullmatch(slug) else slug


def _slug_letter(char: str) -> str:
    if not _in_word(char):
        return " "
    base = unicodedata.normalize("NFD", char)[0]
    return base if base.isascii() else char


def _in_word(char: str) -> bool:
    # Marks are the vowels of Indic scripts; variation selectors only decorate emoji.
    return unicodedata.category(char)[0] in "LMN" and not "\ufe00" <= char <= "\ufe0f"


def is_slug(text: str) -> bool:
    if text.isascii():
        return bool(_ASCII_SLUG.fullmatch(text)) and not _WINDOWS_DEVICE.fullmatch(text)
    return text == text.lower() and all(w and all(map(_in_word, w)) for w in text.split("-"))


def stem_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name[:-3] if name.lower().endswith(".md") else name


def bare_name(path: str) -> str:
    """A page's path as a person may type it, less the wiki's folder and `.md`."""
    folder = next((folder for folder in WIKI_FOLDERS if path.startswith(folder)), "")
    return path.removeprefix(folder).removesuffix(".md")


def only_grows(path: str) -> bool:
    """The log and the ledger, to which lines are appended."""
    return path == "log.md" or path.startswith(LEDGER)


def type_of_folder(path: str) -> str:
    folder, slash, _ = path.partition("/")
    return TYPES.get(folder.lower(), "") if slash else ""


def session_page_of(ledger: str) -> str:
    return f"sessions/{ledger.rpartition('/')[2].removesuffix('.jsonl')}.md"


def ledger_path(session_page: str) -> str:
    return f"{LEDGER}/{session_page.rpartition('/')[2].removesuffix('.md')}.jsonl"
