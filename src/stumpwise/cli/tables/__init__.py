"""Table files as people save them: finding the cells, and reading what they spell."""
