"""A fitted model: its trees, how they score rows, and its file."""
