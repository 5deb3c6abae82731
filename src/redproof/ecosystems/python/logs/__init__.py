"""Read what Python's tools print."""
