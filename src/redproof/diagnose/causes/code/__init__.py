"""A change to the code: from history to a commit, and from a commit to the lines."""
