"""The study file, the registry of models, and the plan made from them."""
