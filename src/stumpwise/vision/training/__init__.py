"""Training a cascade: its examples, its features, and each stage in turn."""
