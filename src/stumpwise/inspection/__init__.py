"""Reading a fitted model: its rules, its points tables, and why it scored a row as it did."""
