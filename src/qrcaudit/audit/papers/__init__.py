"""The three papers: each one's rule as published, and its analyses."""
