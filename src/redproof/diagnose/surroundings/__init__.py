"""The parts of the environment and chance families: what a run gets from outside the checkout."""
