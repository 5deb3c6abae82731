"""The whole story on a small real repository, with the real commands."""
