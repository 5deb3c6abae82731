"""Whether two failures are the same error, though its wording may vary from run to run."""

import re
from collections.abc import Iterable

from redproof.loop.outcome import Outcome
from redproof.model.diagnosis import Fingerprint
from redproof.model.triage import Failure
from redproof.text import common_start
from redproof.triage.signature import mask, sign

MIN_STEADY_WORDING = 6

_WORD = re.compile(r"\w+|[^\w\s]")
_KIND = re.compile(r"^(?:[\w.]*(?:Error|Exception)\b|panic:)")
_VALUE = re.compile(r"""[\d'"`\[{(<]""")


def fingerprint(failure: Failure, outcome: Outcome) -> Fingerprint:
    recorded = outcome.recorded.get(failure)
    return Fingerprint(
        subject=sign(failure.tool, failure.test or "", "" if failure.test else _file(failure)),
        signature=failure.signature,
        words=_words(failure.message),
        recorded=_words(recorded[0].message) if recorded and recorded[0].message else "",
        check=next((check for each, check in outcome.checks if each == failure), ""),
    )


def is_among(
    failure: Failure, outcome: Outcome, known: Iterable[Fingerprint], steady: str | None = None
) -> bool:
    """`steady` is how the error's message starts, if the rest of it is known to vary."""
    now = fingerprint(failure, outcome)
    for was in known:
        if was.check and now.check and was.check != now.check:
            continue
        if was.signature == now.signature:
            return True
        if was.subject != now.subject:
            continue
        if failure.test and (was.words in (now.words, now.recorded) or was.recorded == now.words):
            return True
        if steady is not None and was.check == now.check and failure.message.startswith(steady):
            return True
    return False


def steady_wording(was: Failure, red: Outcome, failure: Failure, outcome: Outcome) -> str | None:
    """What two failures of one state share, if they are one error with other values in it."""
    first, second = fingerprint(was, red), fingerprint(failure, outcome)
    if (first.subject, first.check) != (second.subject, second.check):
        return None
    # Values may start alike by chance, so only the whole words before the first one count.
    shared = re.sub(r"\w+$", "", _VALUE.split(common_start(was.message, failure.message))[0])
    kinds = {tuple(_KIND.findall(each.message)) for each in (was, failure)}
    is_enough = first.check or len(shared.strip()) >= MIN_STEADY_WORDING
    return shared.rstrip(" -") if is_enough and len(kinds) == 1 else None


def _words(message: str) -> str:
    """In any order, as a set or a map prints them."""
    return sign(*sorted(_WORD.findall(mask(message))))


def _file(failure: Failure) -> str:
    return (failure.path or "").rpartition("/")[2]
