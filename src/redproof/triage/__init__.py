"""Read a CI log."""
