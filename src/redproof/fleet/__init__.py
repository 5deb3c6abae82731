"""Many repositories, swept by workers on many machines, with Temporal keeping the time."""
