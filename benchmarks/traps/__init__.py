"""Studies whose right verdict is known by construction. Run them with `python -m traps`."""
