"""The kinds of attempt at a fix."""
