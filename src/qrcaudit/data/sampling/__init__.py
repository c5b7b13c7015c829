"""How rows are divided among training, validation and test."""
