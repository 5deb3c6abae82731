"""What a step ran, from the script that the CI service echoed."""

import re
from itertools import takewhile

from redproof.triage.log import Log
from redproof.triage.steps import LogStep

_SETTINGS = re.compile(r"shell: |(?:env|with):$")
_REMARK = re.compile(r"$|#|echo ")
_PREAMBLE = re.compile(
    r"(?:set|export|source|cd|\.) [^&;|]*;?$|\w+=\S*$|\w+=[\"$]"
    r"|(?:if|then|elif|else|fi|for|while|do|done|exit)\b"
)


def script(log: Log, step: LogStep) -> list[str]:
    """The script's lines, led by the one that names it. Many steps open alike, with `set -e`."""
    echoed = (log.lines[index].strip() for index in step.script[:60])
    lines = [
        line.removeprefix("##[group]Run ").removeprefix("$ ")
        for line in takewhile(lambda line: not _SETTINGS.match(line), echoed)
    ]
    if len(lines) > 1 and lines[0] == lines[1]:  # Actions repeats the first line as a title
        del lines[0]
    lines = "\n".join(lines).replace("\\\n", "").splitlines()
    commands = [line for line in lines if not _REMARK.match(line)] or lines[:1]
    return sorted(commands, key=lambda line: bool(_PREAMBLE.match(line)))
