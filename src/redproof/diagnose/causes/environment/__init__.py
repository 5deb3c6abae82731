"""The environment: what a run gets from outside the checkout."""
