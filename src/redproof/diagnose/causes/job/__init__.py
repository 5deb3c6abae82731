"""The definition of a replayed CI job."""
