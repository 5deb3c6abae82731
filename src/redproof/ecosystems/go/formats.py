"""Go's modules, in go.mod and in stack traces."""

import re

from redproof.ecosystems.packages import Formats, Pairs

PREFIX = "go:"
_DIRECTIVE = re.compile(r"^(require|replace)[ \t]*(?:\(([^)]*)\)|(.*))", re.MULTILINE)
_ENTRY = re.compile(r'^[ \t]*"?(\w[\w.~/-]*)"?(?:[ \t]+(v\d\S*))?', re.MULTILINE)


class Go(Formats):
    prefix = PREFIX
    builds_from_its_lock = True
    frame = re.compile(r"/pkg/mod/([\w.~/-]+)@v")

    def locked(self, text: str) -> Pairs:
        if not re.search(r"^module[ \t]+\S+\s*(//.*)?$", text, re.MULTILINE):
            return
        entries: dict[str, dict[str, str]] = {"require": {}, "replace": {}}
        for directive, block, line in _DIRECTIVE.findall(re.sub("//.*", "", text)):
            entries[directive].update(_ENTRY.findall(block or line))
        yield from (
            each for each in entries["require"].items() if each[0] not in entries["replace"]
        )


FORMATS = Go()
