"""The coding agents that memwiki knows. docs/architecture.md says how to add one."""

AGENTS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini": "Gemini CLI",
    "opencode": "OpenCode",
    "copilot": "Copilot CLI",
    "hermes": "Hermes",
}
"""The key is the agent's name in `sources`, and names its modules."""


def module_of(agent: str, package: str) -> str:
    return f"memwiki.{package}.{agent.replace('-', '_')}"
