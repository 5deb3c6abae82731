"""Python imports this at start-up in every process of a run."""

import os

for _name in os.environ.get("REDPROOF_INJECT", "").split():
    __import__(_name)
