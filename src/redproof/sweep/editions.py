"""Know an error again that an earlier release read, and signed otherwise.

Readers improve: they take more lines into a message, or find the error behind a wrapper's last
words. A stored reading keeps its log's excerpt, which shows whether it was of the very same error.
"""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from redproof.model.sweep import Reading, Watch
from redproof.model.triage import Failure
from redproof.triage.signature import mask

# Raise it with a release whose readers sign any error otherwise than the last one's did.
EDITION = 1


def keep_reading(watch: Watch, signature: str, reading: Reading) -> str:
    """Store it, and give its name: an earlier edition's, if that had a reading of these errors."""
    earlier = {name: each for name, each in watch.readings.items() if each.edition < EDITION}
    failures = tuple(_as_first_signed(each, reading, earlier.values()) for each in reading.failures)
    if failures != reading.failures:
        alike = (
            name for name, old in earlier.items() if _errors(old.failures) == _errors(failures)
        )
        signature = next(alike, signature)
    watch.readings.setdefault(signature, replace(reading, failures=failures, edition=EDITION))
    return signature


def _as_first_signed(new: Failure, reading: Reading, earlier: Iterable[Reading]) -> Failure:
    pairs = ((old, each) for each in earlier for old in each.failures)
    same = (old for old, each in pairs if _is_same(new, reading, old, each))
    return replace(new, signature=next(same, new).signature)


def _is_same(new: Failure, now: Reading, old: Failure, then: Reading) -> bool:
    if old.test not in (new.test, None) or (old.path and old.path != new.path):
        return False
    words, start, shown = _words(new.message), _words(old.message), _shown(then)
    goes_on = words.startswith(start)
    if shown.strip() and shown == _shown(now):  # the two logs fail in the same lines
        return goes_on or len(now.failures) == len(then.failures) == 1
    says_more = (goes_on and words != start) or not old.tool
    return says_more and bool(words.strip()) and words in shown


def _shown(reading: Reading) -> str:
    return " " + "".join(_words(line).lstrip() for line in reading.excerpt)


def _words(text: str) -> str:
    """Each between spaces, and without the last one of a text that was cut."""
    words = re.findall(r"-?\w+", mask(text))
    return " " + "".join(f"{word} " for word in (words[:-1] if text.endswith("…") else words))


def _errors(failures: tuple[Failure, ...]) -> set[str]:
    return {each.signature for each in failures}
