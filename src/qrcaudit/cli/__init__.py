"""The commands: verbs, progress, and exceptions turned into exit codes."""
