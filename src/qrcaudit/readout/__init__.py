"""The readouts and the budgeted search."""
