"""Set a wiki and its agents up, and say how they stand."""
