"""The Ising reservoir with memory, which carries its state from each step to the next."""
