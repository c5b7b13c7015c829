"""From a study's tables to the candidate and its baselines."""
