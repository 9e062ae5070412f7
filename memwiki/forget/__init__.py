"""Remove a claim, page or session, with all that retells it, for good."""
