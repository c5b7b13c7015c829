"""The methods that simulate an Ising reservoir."""
