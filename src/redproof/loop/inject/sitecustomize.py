"""Python imports this at start-up, in every process of a run.

Its neighbours run in the user's interpreter, 3.8 or later, on the standard library alone. This
file is also met by older ones, which it leaves in peace.
"""

import sys

if sys.hexversion >= 0x03080000:
    __import__("redproof_startup").start()
