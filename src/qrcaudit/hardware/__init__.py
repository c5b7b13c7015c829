"""OpenQASM, counts and measured features, in and out."""
