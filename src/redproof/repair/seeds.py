"""A diagnosis may steady a flaky loop by writing the hash seed that breaks it into the command."""

import re

from redproof.model.diagnosis import Diagnosis

_SEED = re.compile(r"PYTHONHASHSEED=\d+ |export PYTHONHASHSEED=\d+; ")


def unpinned_loop(diagnosis: Diagnosis) -> str | None:
    """The loop with chance let back in, or None if the diagnosis pinned no seed."""
    seed = _SEED.match(diagnosis.loop)
    if seed is None or diagnosis.command.startswith(seed[0]):
        return None
    return diagnosis.loop[seed.end() :]
