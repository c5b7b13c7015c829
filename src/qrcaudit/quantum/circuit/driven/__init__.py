"""A user's circuit with resets, as one step of a reservoir with memory."""
