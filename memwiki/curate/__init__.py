"""Changes that a person asks for by hand: remember, mv, undo and verdicts on rules."""
