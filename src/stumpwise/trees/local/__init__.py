"""The holder of rows for a table in this process's memory."""
