"""Formatters and linters that can mend what they report."""
