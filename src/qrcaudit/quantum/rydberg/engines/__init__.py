"""The methods that simulate a Rydberg chain."""
