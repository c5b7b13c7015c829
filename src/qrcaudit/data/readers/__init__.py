"""Users' files as data sets."""
