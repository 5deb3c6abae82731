"""Gather what the red run gives away: its trace, its stack and the failing test's words."""

import posixpath
import re

from redproof.code.statements import statements_of
from redproof.diagnose.changes.hints import Hints, places_in, words_of
from redproof.diagnose.inquiry import Inquiry

NEARBY_LINES = 15


def hints_for(inquiry: Inquiry) -> Hints:
    symptom = inquiry.symptom
    spoken = [*symptom.tests[:1], *(failure.message for failure in symptom.failures[:1])]
    return Hints(
        red=inquiry.trace_of(inquiry.red),
        places=places_in(symptom.red.text),
        words=words_of(" ".join([*spoken, _test_source(inquiry)])),
    )


def _test_source(inquiry: Inquiry) -> str:
    failure = next(iter(inquiry.symptom.failures), None)
    if failure is None:
        return ""
    lab = inquiry.trials.lab
    file, _, name = (failure.test or "").partition("::")
    path = posixpath.normpath(posixpath.join(lab.subfolder, file if name else failure.path or ""))
    source = lab.git.read(inquiry.red.tree, path) or b""
    lines = source.decode(errors="replace").split("\n")
    scope = re.sub(r"\[.*", "", name).replace("::", ".")
    own = [s.function for s in statements_of(path, source) or () if s.scope == scope and s.function]
    line = failure.line or 0
    span = own[0] if own else range(max(line - NEARBY_LINES, 0), line)
    return "\n".join(lines[span.start : span.stop])
