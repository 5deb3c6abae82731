"""Throwaway checkouts, and running and judging a command in them."""
