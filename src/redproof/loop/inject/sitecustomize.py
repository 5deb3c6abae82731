"""Python imports this at start-up, in every process of a run.

Like its neighbours it runs in the user's interpreter (3.8 and later), on the standard library.
"""

# Importing pathlib would slow down every process.
# ruff: noqa: PTH110, PTH120, PTH123

import marshal
import os
import sys
from importlib.machinery import PathFinder


def _start() -> None:
    here = os.path.dirname(__file__)
    layer_plan, source = getattr(sys, "_redproof_layer", ("", ""))
    plan = os.environ.get("REDPROOF_PYTHON_PLAN", layer_plan)
    if plan and os.path.exists(plan):
        with open(plan, "rb") as file:
            __import__("redproof_startup").start(marshal.load(file), source)
    for name in os.environ.get("REDPROOF_INJECT", "").split():
        __import__(name)
    sys.path[:] = [*(entry for entry in sys.path if entry != here), here]
    # Under a redproof that runs redproof's own tests, there is a second folder like this one.
    others = [entry for entry in sys.path if not entry.endswith("/redproof/loop/inject")]
    theirs = PathFinder.find_spec("sitecustomize", others)
    if theirs and theirs.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(theirs)
        theirs.loader.exec_module(module)


_start()
