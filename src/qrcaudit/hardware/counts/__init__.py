"""Devices' measured outcomes, and the features that they give."""
