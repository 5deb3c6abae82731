"""The events of `go test -json` inside a log, as the text that they carry."""

import json
import re

_EVENT = re.compile(rb'\{"(?:Time|ImportPath)":"[^"\n]{1,300}","Action":"[\w-]+".*\}')
_PASSED = re.compile(rb'"Action":"(?:pass|skip)",("Package":"[^"\n]*","Test":"[^"\n]*")')
_OWNER = re.compile(rb'"Package":"[^"\n]*","Test":"[^"\n]*"')
_FAILED = re.compile(rb'"Action":"fail",("Package":"[^"\n]*","Test":"[^"\n]*")')


def events_as_text(chunk: bytes) -> bytes:
    """Tests interleave, so what a passing one logs is dropped: it would pass for another's."""
    if b'"Action":"' not in chunk:
        return chunk
    passed = set(_PASSED.findall(chunk)) - set(_FAILED.findall(chunk))

    def text(event: re.Match[bytes]) -> bytes:
        try:
            output = str(json.loads(event[0]).get("Output", "")).rstrip().replace("\n", " ")
        except (ValueError, RecursionError):
            return event[0]
        owner = _OWNER.search(event[0])
        return b"" if owner and owner[0] in passed else output.encode(errors="replace")

    return _EVENT.sub(text, chunk)
