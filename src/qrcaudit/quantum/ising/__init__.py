"""The transverse-field Ising reservoir."""
