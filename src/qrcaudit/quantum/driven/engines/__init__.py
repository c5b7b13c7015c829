"""The ways to simulate a driven Ising reservoir."""
