"""Give a checkout its Python packages."""
