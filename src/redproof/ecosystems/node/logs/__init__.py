"""Read what Node's tools print."""
