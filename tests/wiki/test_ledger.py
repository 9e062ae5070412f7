from dataclasses import fields

from memwiki.wiki.ledger import Entry, read_ledger


def test_every_field_of_a_line_is_read_back():
    entry = Entry(
        "6e552565febfbe7c", "undone", 5, 2, "offline", "transcript", ["a.py"], ["a"], ["b"], ["c"],
        ["d"], {"e": "f"}, {"g": "h"}, ["i"], 2, {"a": "j k"}, ["a"], {"a": "l"}, ["m"],
        True, True, "n", ["o"], {"a": "p"}, "q", 7,
    )  # fmt: skip
    assert all(getattr(entry, field.name) for field in fields(Entry))
    assert read_ledger(entry.line().encode()).entries == [entry]
