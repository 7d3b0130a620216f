"""From what users pass in to numbers, bins and held-out rows."""
