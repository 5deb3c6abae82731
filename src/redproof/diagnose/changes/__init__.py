"""The code family's parts: from history to a commit, and from a commit to the lines."""
