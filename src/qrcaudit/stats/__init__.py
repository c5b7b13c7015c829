"""Metrics, bounds, multiplicity and the planner."""
