"""Self-healing CI that fails closed. The Python API is in `redproof.api`."""
