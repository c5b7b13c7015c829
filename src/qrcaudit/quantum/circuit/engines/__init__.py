"""The methods that simulate a gate circuit."""
