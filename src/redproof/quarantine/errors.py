"""A test's errors as an entry names them, the same from a recorded run as from a CI log."""

import re

from redproof.loop.outcome import Outcome
from redproof.model.quarantine import TestError
from redproof.model.triage import Failure
from redproof.redact import redact
from redproof.text import one_line, printable
from redproof.triage.signature import mask, sign

_NUMBER = re.compile(r"(?<![A-Za-z_])-?\d[\d.]*(?:e[+-]?\d+)?")
_VALUES = re.compile(r"""-?[\d'"`\[{(<].*""")


def errors_of(test: str, outcome: Outcome) -> tuple[TestError, ...]:
    checks = dict(outcome.checks)
    return tuple(error_of(f, checks.get(f, "")) for f in outcome.failures if f.test == test)


def error_of(failure: Failure, check: str = "") -> TestError:
    """`check` is a digest of the statement that failed. Where that is known, any value may vary."""
    wording = mask(failure.message.removeprefix("AssertionError: "))  # pytest prints it at times
    return TestError(
        message=printable(one_line(redact(failure.message))),
        signature=sign(wording),
        check=check,
        shape=sign(check, (_VALUES if check else _NUMBER).sub("0", wording)),
    )
