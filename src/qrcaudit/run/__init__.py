"""The coordinator, the worker, and the executors between them."""
