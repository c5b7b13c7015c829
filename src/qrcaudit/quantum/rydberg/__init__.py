"""The chain of Rydberg atoms."""
