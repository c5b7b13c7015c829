"""The simulation methods, one a file."""
