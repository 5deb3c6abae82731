"""The files that a script given inline, as in `python -c`, plainly writes."""

import re
from collections.abc import Iterator

from redproof.agents.guard.calls import Call, Write

_PATH = r"""["'`](?P<path>[^"'`\n]{1,300})["'`]"""
_WRITING_MODE = r"""(?:mode\s*=\s*)?["'][rbt]?[wax+]"""
_WRITES = r"writeFile|appendFile|writeTextFile|truncate|file_put_contents|File\.write"
_BINDING = re.compile(rf"\b(?P<name>\w{{1,80}}+)\s*=\s*(?:(?:\w+\.)?Path\(\s*)?{_PATH}")
_NAMED = rf"(?:{_PATH}\)?|\b(?P<name>\w{{1,80}}+))"
_CHANGES = (
    rf"\bopen(?:Sync)?\(\s*{_NAMED}\s*,\s*{_WRITING_MODE}",
    rf"{_NAMED}\.(?:write_text\(|write_bytes\(|unlink\(|rename\(|open\(\s*{_WRITING_MODE})",
    rf"\b(?:{_WRITES})(?:Sync)?\(\s*{_NAMED}",
    rf"\b(?:shutil\.(?:copy\w*|move)|os\.(?:rename|replace)|copyFileSync)\([^,\n]{{1,300}},\s*{_NAMED}",
)
_REMOVAL = (
    r"(?:\b(?:os\.(?:remove|rename|replace)|shutil\.move|File\.delete)|\b(?:unlink|rmtree)"
    rf"|\.(?:rm|unlink|rename)Sync)\(\s*{_NAMED}"
)


def writes(call: Call) -> Iterator[Write]:
    reads_script = "-" in call.words or len(call.words) == 1
    code = call.stdin if reads_script else "\n".join(call.words[1:])
    if "(" not in code:
        return
    bound = {match["name"]: match["path"] for match in _BINDING.finditer(code)}
    for pattern in (*_CHANGES, _REMOVAL):
        for match in re.finditer(pattern, code):
            if name := match["path"] or bound.get(match["name"]):
                yield Write(call.path(name), "remove" if pattern is _REMOVAL else "replace")
