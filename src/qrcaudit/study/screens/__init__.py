"""What features that were measured elsewhere give away before any model is trained."""
