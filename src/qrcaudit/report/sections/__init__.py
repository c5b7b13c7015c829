"""The report's sections, each built from the audit's tables."""
