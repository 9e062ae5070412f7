"""Two versions of a page made one: with a common ancestor, or without."""
