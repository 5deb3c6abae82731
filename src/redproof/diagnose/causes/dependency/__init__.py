"""A dependency's version: the packages that turned the loop red."""
