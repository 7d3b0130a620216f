"""Reading a table in pieces, so that its raw values are never all in one place."""
