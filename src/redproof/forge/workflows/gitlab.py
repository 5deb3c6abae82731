"""Read a GitLab pipeline, with the files of the same repository that it includes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from redproof.errors import BadInput
from redproof.forge.workflows.document import (
    Document,
    Reference,
    at,
    items,
    mapping,
    parse,
    text,
    words,
)
from redproof.forge.workflows.model import JobDefinition, Read, Step, Workflow

GITLAB_CI = ".gitlab-ci.yml"
# GitLab's own limits, but for the last.
MAX_INCLUDES, MAX_CELLS, MAX_DEPTH, MAX_VALUES = 150, 200, 11, 200_000

_KEYWORDS = ("default", "include", "stages", "variables", "workflow", "spec")
_DEFAULTS = ("image", "services", "before_script", "after_script", "cache")
_MINUTES = {"s": 1 / 60, "m": 1, "h": 60, "d": 1440}


def read_pipeline(read: Read, path: str = GITLAB_CI) -> Workflow | None:
    """None if there is no such file. Each line of a job's script is a step."""
    if read(path) is None:
        return None
    pipeline = _Pipeline(path, _with_includes(read, path, set()))
    keys = [key for key in pipeline.document if key not in _KEYWORDS + _DEFAULTS and key[:1] != "."]
    return Workflow(
        path=path,
        name=text(at(pipeline.document, "workflow", "name")),
        jobs=tuple(job for key in keys for job in pipeline.jobs(str(key))),
    )


def local_includes(pipeline: Document) -> list[str]:
    paths = (text(at(entry, "local") or entry) for entry in items(pipeline.get("include")))
    return [path.lstrip("/") for path in paths if path and "://" not in path]


def includes_from_elsewhere(read: Read) -> bool:
    """Whether git alone cannot give the whole pipeline."""
    pipeline = parse(read(GITLAB_CI), GITLAB_CI)
    found = [path for path in local_includes(pipeline) if "*" not in path]
    return not pipeline or len(found) < len(items(pipeline.get("include")))


def _with_includes(read: Read, path: str, seen: set[str]) -> Document:
    if path in seen or len(seen) > MAX_INCLUDES:
        return {}
    seen.add(path)
    own, included = parse(read(path), path), Document()
    for name in local_includes(own):
        included = _merged(included, _with_includes(read, name, seen))
    return _merged(included, own)


def _merged(base: Document, over: Document) -> Document:
    """Mappings are merged, and lists replaced."""
    both = [key for key in over if isinstance(base.get(key), dict) and isinstance(over[key], dict)]
    return base | over | {key: _merged(base[key], over[key]) for key in both}


class _Pipeline:
    def __init__(self, path: str, document: Document) -> None:
        self.path, self.document, self._room = path, document, MAX_VALUES

    def jobs(self, key: str) -> Iterator[JobDefinition]:
        top = {name: self.document[name] for name in _DEFAULTS if name in self.document}
        raw = top | mapping(self.document.get("default")) | self._extended(key, 0)
        script = self._flat([raw.get("before_script"), raw.get("script")])
        services = map(_image, self._flat(raw.get("services")))
        needs = (text(at(each, "job") or each) for each in self._flat(raw.get("needs")))
        tolerated = raw.get("allow_failure", "false")
        job = JobDefinition(
            key=key,
            name=key,
            needs=tuple(filter(None, needs)),
            runs=False if raw.get("when") in ("manual", "never") else None,
            continue_on_error=None if isinstance(tolerated, dict) else tolerated == "true",
            timeout_minutes=_minutes(text(raw.get("timeout"))),
            runs_on=tuple(words(self._flat(raw.get("tags")))),
            container=_image(raw.get("image")),
            services={each["image"]: each for each in services if each},
            environment=text(at(raw, "environment", "name") or raw.get("environment")),
            env=_variables(self.document) | _variables(raw),
            steps=tuple(Step(name=line.partition("\n")[0], run=line) for line in words(script)),
            calls="a pipeline" if "trigger" in raw else "",
        )
        for suffix, cell in islice(_cells(raw.get("parallel")), MAX_CELLS):
            yield replace(job, name=key + suffix, cell=cell, env={**job.env, **cell})

    def _extended(self, key: str, depth: int) -> Document:
        self._spend(depth)
        raw, base = mapping(self.document.get(key)), Document()
        for name in words(raw.get("extends")):
            base = _merged(base, self._extended(name, depth + 1))
        return _merged(base, raw)

    def _flat(self, value: object, depth: int = 0) -> list[object]:
        self._spend(depth)
        if isinstance(value, Reference) and (keys := words(value)):
            return self._flat(at(self._extended(keys[0], depth), *keys[1:]), depth + 1)
        if isinstance(value, list):
            return [each for inner in value for each in self._flat(inner, depth + 1)]
        return items(value)

    def _spend(self, depth: int) -> None:
        self._room -= 1
        if depth > 2 * MAX_DEPTH or self._room < 0:
            raise BadInput(f"{self.path} extends or refers to itself too deeply.", "Fix it.")


def _cells(parallel: object) -> Iterator[tuple[str, dict[str, str]]]:
    """What each adds to the job's name and to its variables."""
    if total := re.fullmatch(r"\d{1,3}", text(parallel)):
        for index in range(1, int(total[0]) + 1):
            yield f" {index}/{total[0]}", {"CI_NODE_INDEX": str(index), "CI_NODE_TOTAL": total[0]}
    elif not at(parallel, "matrix"):
        yield "", {}
    for axes in map(mapping, items(at(parallel, "matrix"))):
        for values in product(*map(words, axes.values())):
            yield f": [{', '.join(values)}]", dict(zip(map(str, axes), values, strict=True))


def _image(raw: object) -> Document:
    name = text(at(raw, "name") or raw)
    rest = {key: value for key, value in mapping(raw).items() if key != "name"}
    return {"image": name, **rest} if name else {}


def _variables(raw: Document) -> dict[str, str]:
    found = mapping(raw.get("variables"))
    return {str(name): text(at(value, "value") or value) for name, value in found.items()}


def _minutes(duration: str) -> float | None:
    parts = re.findall(r"(\d{1,6}) *([smhd])", duration)
    return sum(int(number) * _MINUTES[unit] for number, unit in parts) or None
