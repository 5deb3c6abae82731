"""Give a checkout its Node packages."""
