"""Memory moved in and out: one JSON file, folders of markdown, and Agent Skills."""
