"""What a tree's files say of a tool's version: version files, metadata and CI."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from redproof.diagnose.sources import SourceLine
from redproof.ecosystems.tools import NUMBERS, Tool, Version, version_of
from redproof.errors import BadInput
from redproof.forge.workflows.actions import read_workflow
from redproof.forge.workflows.gitlab import GITLAB_CI, read_pipeline
from redproof.forge.workflows.model import JobDefinition, Read
from redproof.text import cut, decode

MAX_FILE_BYTES = 1 << 20
_WORKFLOW = re.compile(r"\.(github|gitea)/workflows/[^/]+\.ya?ml")


@dataclass(frozen=True)
class Statement:
    text: str  # a version, a range, or a word such as `stable`
    path: str
    line: SourceLine | None = None


@dataclass(frozen=True)
class Declared:
    ranges: tuple[Statement, ...] = ()
    run_on: tuple[Statement, ...] = ()  # what version files and CI select
    supported: tuple[Statement, ...] = ()


def declared(tool: Tool, paths: Mapping[str, object], read: Read, folder: str) -> Declared:
    """Of the files of one name, that in `folder` or nearest above it counts."""
    start, names = PurePosixPath(folder), "|".join((tool.name, *tool.aliases))

    def found(patterns: Mapping[str, str]) -> Iterator[Statement]:
        for name, pattern in patterns.items():
            nearest = (str(each / name) for each in (start, *start.parents))
            if path := next((path for path in nearest if path in paths), None):
                yield from _statements(path, decode((read(path) or b"")[:MAX_FILE_BYTES]), pattern)

    in_mise = rf"""^(?:{names})\s*=\s*["']({NUMBERS})"""
    managed = {".tool-versions": rf"^(?:{names})\s+({NUMBERS})"}
    managed |= dict.fromkeys(("mise.toml", ".mise.toml"), in_mise)
    image = {"Dockerfile": rf"^FROM\s+(?:\S+/)?(?:{names}):({NUMBERS})"}
    in_ci = (
        Statement(text, path) for path, job in _jobs(paths, read) for text in set_up_by(tool, job)
    )
    return Declared(
        tuple(found(tool.ranges)),
        tuple(dict.fromkeys([*found(tool.pins), *found(managed), *in_ci])),
        (*found(tool.lists), *found(image)),
    )


def series_in(tool: Tool, statement: Statement) -> Version:
    """Empty if it floats, as `3.x` and `stable` do."""
    text, length = statement.text, len(tool.cadence.series)
    if length > 1 and text.isdigit():
        text = f"{text[0]}.{text[1:]}"  # as in tox's `py310`
    series = tool.series(version_of(text))
    return series if len(series) == length else ()


def _statements(path: str, text: str, pattern: str) -> Iterator[Statement]:
    lines = text.split("\n")
    for found in re.finditer(pattern, text, re.MULTILINE):
        at = text.count("\n", 0, found.start(1))
        line = SourceLine(path, at + 1, cut(lines[at].rstrip("\r"), 400))
        yield Statement(found[1].strip(", "), path, line)


def _jobs(paths: Mapping[str, object], read: Read) -> Iterator[tuple[str, JobDefinition]]:
    for path in (path for path in paths if path == GITLAB_CI or _WORKFLOW.fullmatch(path)):
        with suppress(BadInput):  # a file that its forge would refuse too says nothing
            workflow = read_pipeline(read) if path == GITLAB_CI else read_workflow(read, path)
            yield from ((path, job) for job in (workflow.jobs if workflow else ()))


def set_up_by(tool: Tool, job: JobDefinition) -> Iterator[str]:
    """The versions that a job asks for."""
    name, _, tag = str(job.container.get("image", "")).rpartition("/")[2].partition(":")
    if name in (tool.name, *tool.aliases):
        variables = r"\$\{?(\w+)\}?"
        yield re.sub(variables, lambda found: job.env.get(found[1], ""), tag) or "latest"
    for step in (step for step in job.steps if re.search(tool.action, step.uses)):
        # Some actions take the version as their own tag.
        tag = step.uses.partition("@")[2]
        in_tag = tag if re.fullmatch(r"\d+\.[\d.]+|stable", tag) else ""
        if (text := step.inputs.get(tool.input) or in_tag) and "${{" not in text:
            yield from text.split()
