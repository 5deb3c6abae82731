"""A cause's key: its mechanism and surface, never its symptom."""

import hashlib
import json

# Keys are stored and compared for ever. Changing what goes into one needs a new version.
VERSION = "k1"


def cause_key(mechanism: str, *surface: object) -> str:
    digest = hashlib.sha256(json.dumps(surface).encode()).hexdigest()
    return f"{VERSION}:{mechanism}:{digest[:24]}"
