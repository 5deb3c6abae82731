"""Choose the lines that matter."""

MAX_LINES = 30
