"""The result formats of vendors' tools, each of which fixes its own bit order."""
