"""Reservoirs, encodings, observables, noise and shots."""
