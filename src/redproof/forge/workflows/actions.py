"""Read a workflow of GitHub Actions or Gitea Actions."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

from redproof.errors import BadInput
from redproof.forge.workflows.document import Document, at, items, mapping, parse, text, words
from redproof.forge.workflows.expressions import (
    Complete,
    Contexts,
    as_text,
    fill,
    holds,
    is_settled,
    value_of,
)
from redproof.forge.workflows.model import JobDefinition, Read, Step, Trigger, Workflow

MAX_CELLS = 4096  # before `exclude`; GitHub runs no more than 256
MAX_JOBS = 2000
MAX_NESTING = 4  # of reusable workflows

_SYSTEMS = {"ubuntu": "Linux", "linux": "Linux", "windows": "Windows", "macos": "macOS"}


def read_workflow(read: Read, path: str, contexts: Contexts | None = None) -> Workflow | None:
    """None if there is no such file. `contexts` has what is known of the run, such as `github`."""
    if (data := read(path)) is None:
        return None
    document = parse(data, path)
    jobs = tuple(islice(_jobs(read, document, contexts or {}, 0), MAX_JOBS + 1))
    if len(jobs) > MAX_JOBS:
        raise BadInput(f"{path} defines over {MAX_JOBS:,} jobs.", "Make its matrices smaller.")
    events = document.get("on")
    return Workflow(
        path=path,
        name=text(document.get("name")),
        triggers={event: _trigger(at(events, event)) for event in words(events)},
        jobs=jobs,
    )


def composite_steps(
    read: Read, step: Step, outer: Contexts | None = None
) -> tuple[Step, ...] | None:
    """What a step runs, if it uses a composite action of this repository."""
    if not step.uses.startswith("./"):
        return None
    for path in (
        f"{step.uses[2:].rstrip('/')}/action.{end}".lstrip("/") for end in ("yml", "yaml")
    ):
        action = parse(read(path), path)
        if at(action, "runs", "using") == "composite":
            declared = mapping(action.get("inputs"))
            defaults = {name: text(at(each, "default")) for name, each in declared.items()}
            github = mapping(at(outer, "github"))
            if "workspace" in github:
                github = github | {"action_path": f"{github['workspace']}/{step.uses[2:]}"}
            inputs = _texts(defaults, outer or {}) | dict(step.inputs)
            contexts = {**(outer or {}), "github": github, "inputs": Complete(inputs)}
            inner = (_step(each, {}, contexts) for each in items(at(action, "runs", "steps")))
            return tuple(replace(each, env={**step.env, **each.env}) for each in inner)
    return None


def _trigger(filters: object) -> Trigger:
    names = mapping(filters).keys()
    has_tags = not names.isdisjoint(("tags", "tags-ignore"))
    return Trigger(
        tuple(words(at(filters, "branches"))),
        tuple(words(at(filters, "branches-ignore"))),
        has_tags and names.isdisjoint(("branches", "branches-ignore")),
    )


def _jobs(
    read: Read, document: Document, contexts: Contexts, depth: int
) -> Iterator[JobDefinition]:
    for key, raw in mapping(document.get("jobs")).items():
        written = text(at(raw, "name")) or str(key)
        for cell, shown in _cells(value_of(at(raw, "strategy", "matrix"), contexts)):
            own = {**contexts} if cell is None else {**contexts, "matrix": cell}
            # A name that holds an expression gets no values added.
            suffix = f" ({', '.join(shown)})" if shown and is_settled(written) else ""
            job = _job(str(key), mapping(raw), document, own)
            job = replace(job, name=fill(written, own) + suffix, cell=cell)
            path = _own_path(job.calls, contexts)
            data = read(path) if path and depth < MAX_NESTING else None
            if data is None:
                yield job
                continue
            called = parse(data, job.calls)
            inputs = _inputs(called, value_of(mapping(at(raw, "with")), own))
            inner = _jobs(read, called, {**contexts, "inputs": inputs}, depth + 1)
            yield from (_called_by(job, each) for each in inner)


def _own_path(calls: str, contexts: Contexts) -> str | None:
    """Of a called workflow that is this repository's, also where it is named in full."""
    repository = text(at(contexts, "github", "repository"))
    if repository and calls.lower().startswith(f"{repository.lower()}/"):
        return calls[len(repository) + 1 :].partition("@")[0]
    return calls[2:] if calls.startswith("./") else None


def _inputs(called: Document, given: Document) -> Complete:
    declared = mapping(at(called, "on", "workflow_call", "inputs"))
    return Complete({n: value_of(at(each, "default"), {}) for n, each in declared.items()} | given)


def _called_by(caller: JobDefinition, job: JobDefinition) -> JobDefinition:
    cells = "${{ matrix }}" if caller.cell is None else ""
    return replace(
        job,
        key=f"{caller.key}/{job.key}",
        name=f"{caller.name}{cells} / {job.name}",
        needs=(*caller.needs, *(f"{caller.key}/{need}" for need in job.needs)),
        runs=job.runs if caller.runs else caller.runs,
    )


def _cells(matrix: Any) -> list[tuple[Complete | None, list[str]]]:
    """Each with the values that its job's name shows."""
    if not matrix:
        return [(Complete(), [])]
    if not isinstance(matrix, dict) or not all(isinstance(v, list) for v in matrix.values()):
        return [(None, [])]
    axes = {name: values for name, values in matrix.items() if name not in ("include", "exclude")}
    if math.prod(map(len, axes.values())) > MAX_CELLS:
        return [(None, [])]
    every = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
    excluded = matrix.get("exclude", [])
    plain = [cell for cell in every if cell and not any(_has(cell, each) for each in excluded)]
    cells: list[tuple[Complete | None, list[str]]] = [(Complete(c), _shown(c)) for c in plain]
    for extra in map(mapping, matrix.get("include", [])):
        shared = {name: value for name, value in extra.items() if name in axes}
        fitting = [cell for cell, _ in cells[: len(plain)] if cell and _has(cell, shared)]
        for cell in fitting:
            cell.update(extra)
        if not fitting:
            cells.append((Complete(extra), _shown(extra)))
    return cells


def _has(whole: object, part: object) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(name in whole and _has(whole[name], value) for name, value in part.items())
    return as_text(whole) == as_text(part)


def _shown(value: object) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [word for each in inner for word in _shown(each)]
    return words(as_text(value))


def _job(key: str, raw: Document, workflow: Document, contexts: Contexts) -> JobDefinition:
    runner = value_of(raw.get("runs-on"), contexts)
    labels = words(at(runner, "labels") if isinstance(runner, dict) else runner)
    systems = (name for word, name in _SYSTEMS.items() if word in " ".join(labels).lower())
    if system := next(systems, None):
        contexts = {**contexts, "runner": mapping(contexts.get("runner")) | {"os": system}}
    env = _texts(workflow.get("env"), contexts) | _texts(raw.get("env"), contexts)
    contexts = {**contexts, "env": env}
    defaults = mapping(at(workflow, "defaults", "run")) | mapping(at(raw, "defaults", "run"))
    minutes = value_of(raw.get("timeout-minutes"), contexts)
    services = {
        str(n): _container(each, contexts) for n, each in mapping(raw.get("services")).items()
    }
    return JobDefinition(
        key=key,
        name=key,
        needs=tuple(words(raw.get("needs"))),
        runs=holds(text(raw.get("if")) or "true", contexts),
        continue_on_error=holds(text(raw.get("continue-on-error")) or "false", contexts),
        timeout_minutes=minutes if isinstance(minutes, float) else None,
        runs_on=tuple(labels),
        container=_container(raw.get("container"), contexts),
        services={name: each for name, each in services.items() if each},
        environment=text(at(raw, "environment", "name") or raw.get("environment")),
        env=env,
        steps=tuple(_step(each, defaults, contexts) for each in items(raw.get("steps"))),
        calls=text(raw.get("uses")),
        contexts=contexts,
    )


def _step(raw: object, defaults: Document, contexts: Contexts) -> Step:
    own = mapping(raw)
    env = _texts(own.get("env"), contexts)
    contexts = {**contexts, "env": mapping(contexts.get("env")) | env}
    said = _texts(defaults | own if "run" in own else own, contexts)
    run, uses = said.get("run", ""), said.get("uses", "")
    return Step(
        name=said.get("name") or "Run " + (uses or run).strip().partition("\n")[0],
        id=said.get("id", ""),
        run=run,
        uses=uses,
        inputs=_texts(own.get("with"), contexts),
        env=env,
        shell=said.get("shell", ""),
        working_directory=said.get("working-directory", ""),
        runs=holds(text(own.get("if")) or "true", contexts),
        continue_on_error=holds(text(own.get("continue-on-error")) or "false", contexts),
    )


def _container(raw: object, contexts: Contexts) -> Document:
    """An empty image is how a matrix's cell goes without one."""
    found = value_of(raw, contexts)
    found = found if isinstance(found, dict) else {"image": found}
    return found if found.get("image") else {}


def _texts(raw: object, contexts: Contexts) -> dict[str, str]:
    return {str(name): fill(text(value), contexts) for name, value in mapping(raw).items()}
