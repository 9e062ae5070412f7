"""Claims against the code."""
