"""Find a cause by experiment and prove it."""
