"""Growing trees: the grower, the split search, and the holders of rows that they ask."""
