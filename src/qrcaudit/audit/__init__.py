"""Verdicts, as a pure function of stored outcomes and a policy."""
