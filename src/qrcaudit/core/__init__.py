"""Shared types, keys, seed streams and errors."""
