"""Share a wiki on its own branch: commit, fetch, merge, push."""
