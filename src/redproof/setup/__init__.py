"""Get a repository going, and find out what it still lacks."""
