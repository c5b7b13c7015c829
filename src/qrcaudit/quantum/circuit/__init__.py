"""A user's gate circuit as a reservoir."""
