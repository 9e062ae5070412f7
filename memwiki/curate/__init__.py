"""Changes that a person asks for by hand: remember, mv and undo."""
