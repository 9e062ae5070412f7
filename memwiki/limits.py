"""Sizes past which input is refused. Each is far above real use; docs/guarantees.md lists them."""

MIB = 1024 * 1024

PAGE_BYTES = 4 * MIB
FRONTMATTER_CHARS = MIB // 4
YAML_DEPTH = 32
SETTINGS_BYTES = MIB
OBSERVATION_CHARS = MIB // 4
DUMP_LINE_CHARS = 16 * MIB
TURN_LINE_BYTES = 4 * MIB
JSON_DUMP_BYTES = 512 * MIB
REPLY_BYTES = 4 * MIB
