"""The changeset that every writer fills, and the one function that publishes it."""
