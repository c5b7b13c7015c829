"""Vector instructions for compiled kernels."""
