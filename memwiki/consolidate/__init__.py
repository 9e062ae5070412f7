"""Keep a wiki that has grown in order."""
