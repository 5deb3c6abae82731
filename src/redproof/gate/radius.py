"""The blast radius: a pure judgement of what was found about a patch."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from redproof.code.impact import Impact
from redproof.code.patch import Applied, FileChange
from redproof.fence import Fence, changes_embedded_settings
from redproof.gate.surfaces import ENVIRONMENT, SURFACES, Surface
from redproof.model.gate import Radius
from redproof.text import count, decode

_INCIDENTS = ".harness/incidents.jsonl"
_NAMES_SHOWN = 8
_DOUBTS_KEPT = 50
_QUOTING = re.compile(r"""["'`,\[\]()]""")
_WILDCARDS = re.compile(r"[*?]|\[.*\]")


def unassessed(reason: str) -> Radius:
    return Radius(
        reasons=(reason,),
        what_changes=f"Not known: {reason}.",
        what_could_trigger="Not known, so anything.",
    )


def judge_radius(
    applied: Applied, impact: Impact, fence: Fence, is_test: Callable[[str], bool]
) -> Radius:
    changes = applied.changes
    fenced = [reason for change in changes for reason in _fenced(change, fence)]
    surfaces = [found for change in changes for found in _surfaces(change, impact, is_test)]
    callers = _places(impact.callers)
    production = list(dict.fromkeys(_production(changes, impact, fence)))
    modules = [name for name, files in impact.modules.items() if not all(map(is_test, files))]
    modules = modules or list(impact.modules)
    reasons = [
        *fenced,
        *([] if fenced else production),
        *(f"it changes {surface.name} ({path})" for surface, path in surfaces),
        *(
            [f"{count(len(callers), 'caller')} outside the module ({_some(callers)})"]
            if callers
            else []
        ),
        *([f"it changes {len(modules)} modules ({_some(modules)})"] if len(modules) > 1 else []),
        *(reason for change in changes for reason in _unreadable(change, impact)),
        *(
            f"{path} is ignored or in a submodule, so `git revert` cannot undo it"
            for path in impact.unlisted
        ),
        *list(dict.fromkeys(impact.doubts))[:_DOUBTS_KEPT],
    ]
    return Radius(
        reasons=tuple(reasons),
        what_changes=_what_changes(applied, impact, surfaces),
        what_could_trigger=_what_could_trigger(
            impact, surfaces, fenced or production, bool(reasons)
        ),
        files=tuple(change.path for change in changes),
        callers=callers,
        tests=_places(impact.tests),
        fenced=tuple(fenced),
    )


def _fenced(change: FileChange, fence: Fence) -> Iterator[str]:
    path = change.path
    if fence.protects(path) or (fence.protects("redproof.toml") and _edits_settings(change)):
        yield f"{path} is on the self-modification list"
    if path.lower() == _INCIDENTS and not (change.new or b"").startswith(change.old or b""):
        yield f"{path} is evidence, and may only be appended to"
    for denial in _denials("\n".join(_changed_lines(change)), fence):
        yield f"in {path}, {denial}"


def _denials(text: str, fence: Fence) -> list[str]:
    """Commands in code are strings or argument lists, so quotes and brackets are dropped."""
    found = [f"it names the fenced {name}" for name in fence.mentions(text)]
    programs = ["push", *map(_sure_text, fence.spending)]
    flat = re.sub(r"([,\[(])[ \t]*\n\s*", r"\1", text)
    for line in (line for line in flat.split("\n") if any(name in line for name in programs)):
        found += filter(None, [fence.deny_command(_QUOTING.sub(" ", line))])
    return list(dict.fromkeys(found))


def _sure_text(rule: str) -> str:
    """Text that any line which runs the rule's program must hold. Its name may be a glob."""
    name = rule.split()[0].rpartition("/")[2]
    return max(_WILDCARDS.split(name), key=len)


def _production(changes: Sequence[FileChange], impact: Impact, fence: Fence) -> Iterator[str]:
    """Code can touch production without the patch spelling its name."""
    for change in changes:
        edit = impact.edits.get(change.path)
        if edit and not edit.is_layout_only:
            for denial in _denials(decode(change.new or b""), fence):
                yield f"{change.path} is a production surface: {denial}"
    for path, text in impact.relied_on:
        if path not in impact.edits:
            yield from (f"it relies on {path}, where {denial}" for denial in _denials(text, fence))


def _edits_settings(change: FileChange) -> bool:
    return change.path == "pyproject.toml" and changes_embedded_settings(change.old, change.new)


def _changed_lines(change: FileChange) -> list[str]:
    old, new = (Counter(decode(side or b"").splitlines()) for side in (change.old, change.new))
    return [*(old - new), *(new - old)]


def _surfaces(
    change: FileChange, impact: Impact, is_test: Callable[[str], bool]
) -> Iterator[tuple[Surface, str]]:
    path, edit = change.path, impact.edits.get(change.path)
    if edit and is_test(path) and not path.endswith("conftest.py"):
        return
    by_path = next((s for s in SURFACES if s.path and s.path.search(path)), None)
    code = (
        "\n".join(node.text() for unit in edit.units for node in unit.nodes if not unit.test)
        if edit
        else ""
    )
    for surface in SURFACES:
        if surface is by_path or (surface.code and surface.code.search(code)):
            yield surface, path
    if code and any(map(ENVIRONMENT.search, _changed_lines(change))):
        yield (
            Surface("the use of environment variables", "different behaviour in each environment"),
            path,
        )
    if change.mode_changed:
        yield Surface("a file's permissions", "a change in what can be executed"), path


def _unreadable(change: FileChange, impact: Impact) -> Iterator[str]:
    path, edit = change.path, impact.edits.get(change.path)
    if edit is None:
        is_binary = b"\0" in (change.new or change.old or b"")[:8000]
        kind = "binary" if is_binary else "not in a supported language"
        yield f"{path} is {kind}, so what uses it is not known"
    elif edit.has_errors:
        yield f"{path} cannot be parsed"
    if change.new is None:
        yield f"it deletes or renames {path}"


def _what_changes(applied: Applied, impact: Impact, surfaces: list[tuple[Surface, str]]) -> str:
    files = [_describe(change, impact) for change in applied.changes]
    sentences = [f"Files: {_some(files, '; ')}."]
    if impact.reached:
        sentences.append(f"Within the module it also reaches {_some(impact.reached)}.")
    callers = _some(_places(impact.callers)) or "none found"
    sentences.append(f"Callers outside the module: {callers}.")
    if impact.exports:
        sentences.append(f"Re-exported at {_some(_places(impact.exports))}.")
    if impact.tests:
        sentences.append(f"Tests: {_some(sorted({path for path, _ in impact.tests}))}.")
    named = [f"{surface.name} ({path})" for surface, path in surfaces]
    sentences.append(
        f"It changes {_some(named)}."
        if named
        else "No schema, configuration, dependency manifest, environment variable or workflow."
    )
    if applied.already:
        sentences.append("The working tree already holds this patch.")
    return " ".join(sentences)


def _describe(change: FileChange, impact: Impact) -> str:
    edit = impact.edits.get(change.path)
    if change.old is None or change.new is None:
        return f"{change.path} ({'new' if change.old is None else 'deleted'})"
    if edit is None:
        return change.path
    what = "syntax tree unchanged" if edit.is_layout_only else _some(edit.labels)
    return f"{change.path} ({what})"


def _what_could_trigger(
    impact: Impact, surfaces: list[tuple[Surface, str]], production: list[str], high: bool
) -> str:
    sentences = [f"Effects beyond the fence: {_some(production, '; ')}."] if production else []
    if consumers := sorted({path for path, _ in impact.callers}):
        sentences.append(f"Different behaviour in {_some(consumers)}, and in all that use them.")
    sentences += [
        f"{path} could trigger {surface.trigger}." for surface, path in surfaces[:_NAMES_SHOWN]
    ]
    if impact.doubts:
        sentences.append(f"It may also be reached unseen: {_some(impact.doubts, '; ')}.")
    if impact.exports:
        sentences.append("Other repositories that import it were not searched.")
    if not sentences and high:
        return f"No consumer was found, but none is ruled out for {_some(list(impact.modules))}."
    if not high:
        modules = _some(list(impact.modules))
        found = "no consumer, migration, permission change or deploy step was found"
        sentences.insert(0, f"Nothing beyond {modules}: {found}, and `git revert` undoes it.")
    return " ".join(sentences)


def _places(places: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    return tuple(f"{path}:{line}" for path, line in sorted(places))


def _some(names: Sequence[str], separator: str = ", ") -> str:
    unique = list(dict.fromkeys(names))
    more = len(unique) - _NAMES_SHOWN
    return separator.join(unique[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
