"""Switch threads every REDPROOF_SWITCH seconds in the user's Python, to bring races out."""

import os
import sys

if os.environ.get("REDPROOF_SWITCH") and "." not in __name__:
    sys.setswitchinterval(float(os.environ["REDPROOF_SWITCH"]))
