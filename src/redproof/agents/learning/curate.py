"""Make, extend and merge classes. Pure: `Library` stores what these return."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from redproof.agents.library import Example, FailureClass, id_for
from redproof.agents.shape.changes import TokenChange
from redproof.errors import BadInput
from redproof.redact import redact

_MAX_DIFF_CHARACTERS = 100_000
_MAX_RULE_CHARACTERS = 4000


def examples_of(fixes: list[tuple[str, TokenChange]]) -> list[Example]:
    examples = _distinct(
        Example(
            path=path,
            language=change.language.name,
            before=_lines(change.before),
            after=_lines(change.after),
        )
        for path, change in fixes
    )
    if not examples:
        raise BadInput("The diff changes nothing but a secret, which is never stored.")
    return examples


def new_class(
    name: str, rule: str, examples: list[Example], diff: str, incident: str | None
) -> FailureClass:
    if not name.strip():
        raise BadInput("The class has no name.", "Name the mistake, as in missing-timeout.")
    return FailureClass(
        id=id_for(name),
        name=name.strip(),
        rule=_checked(rule),
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        incidents=[incident] if incident else [],
        examples=examples,
        diff=diff.removesuffix("\n").split("\n") if len(diff) <= _MAX_DIFF_CHARACTERS else [],
    )


def extended(
    found: FailureClass, examples: list[Example], incident: str | None, rule: str | None
) -> FailureClass:
    return replace(
        found,
        rule=found.rule if rule is None else _checked(rule),
        incidents=_once([*found.incidents, *([incident] if incident else [])]),
        examples=_distinct([*found.examples, *examples]),
    )


def merged(heir: FailureClass, others: list[FailureClass], rule: str | None) -> FailureClass:
    """Nothing is lost: without a new rule, the old ones stand a line each."""
    every = [heir, *others]
    enforcement = [each for found in every for each in found.enforcement]
    return replace(
        heir,
        rule="\n".join(_once(found.rule for found in every)) if rule is None else _checked(rule),
        incidents=_once(incident for found in every for incident in found.incidents),
        merged=_once([*heir.merged, *(name for o in others for name in (o.id, *o.merged))]),
        enforcement=[each for at, each in enumerate(enforcement) if each not in enforcement[:at]],
        examples=_distinct(example for found in every for example in found.examples),
        diff=next((found.diff for found in every if found.diff), []),
    )


def _checked(rule: str) -> str:
    if not rule.strip():
        raise BadInput("The rule is empty.", "Say with --rule what to do, in a sentence or two.")
    if len(rule) > _MAX_RULE_CHARACTERS:
        raise BadInput(
            f"The rule is longer than {_MAX_RULE_CHARACTERS} characters.",
            "Keep the story in the incident.",
        )
    return rule.strip()


def _lines(code: str) -> list[str]:
    return redact(code).split("\n") if code else []


def _distinct(examples: Iterable[Example]) -> list[Example]:
    kept: dict[object, Example] = {}
    for example in examples:
        if shape := example.signature:
            kept.setdefault((example.language, shape), example)
    return list(kept.values())


def _once(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
