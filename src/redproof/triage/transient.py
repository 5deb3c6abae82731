"""Whether a rerun with no change should pass. In doubt it should not."""

import re

_NETWORK = re.compile(
    r"connection reset by peer|econnreset|etimedout|eai_again|temporary failure in name resolution"
    r"|tls handshake timeout|50[234] (?:bad gateway|service (?:temporarily )?unavailable|gateway)",
    re.IGNORECASE,
)
_LOCAL = re.compile(r"localhost|127\.0\.0\.1|assert", re.IGNORECASE)


def is_transient(message: str) -> bool:
    """Whether one error message blames the network or the machine, and not the code."""
    message = message[:2000]
    return bool(_NETWORK.search(message)) and not _LOCAL.search(message)
