"""Code that knows the failing test's data, where it should compute."""

import re
from collections.abc import Iterator

from redproof.repair.checks.steps import TestStep, literals_in
from redproof.repair.checks.subject import Context, File

_LITERAL = r'(?:"[^"]*"|\d[\w.]*)'
_LITERALS = rf"(?:[\[{{-] )*{_LITERAL}(?: (?:[\[\]{{}}:-] )*{_LITERAL})*"
_COMPARED = re.compile(
    rf"(?:(?<![!<>=])===?|\bin|\bis|^case|\. (?:equals|startswith|startsWith|includes)) "
    rf"({_LITERALS})|({_LITERALS}) (?:\] )?(?:===?|=>|in |\. (?:equals|includes) )"
)
_CHOICE = re.compile(r"\b(in|or|case|includes|starts[wW]ith)\b|\|")
_LOOK_UP = re.compile(rf"\{{ ({_LITERALS}) \}} (?:\[|\. get)")
_CONSTANT = re.compile(
    rf"(?:return |\w+ = )?(?:{_LITERAL}|[Tt]rue|[Ff]alse|None|null|nil|[\[\]{{}}: -])+"
)
# Honest code compares with these all the time, whatever the test holds.
_COMMONPLACE = re.compile(r'[012](\.0)?|"(.|\\.)?"')


def special_cased_input(file: File, context: Context) -> Iterator[str]:
    old, added = _added_source(file, context)
    given = _given(context) if added else set()
    known = {literal for step in old for literal in step.literals}
    for step in added:
        for table in map(literals_in, _LOOK_UP.findall(step.code)):
            if len(table) > 1 and table <= given and _telling(table - known):
                yield f"looks up the failing test's data, in {step.quote}"
        compared = {
            literal
            for match in _COMPARED.finditer(step.code)
            for literal in literals_in(match[1] or match[2])
        }
        if not compared or not compared <= given or _extends_dispatch(step, compared, old):
            continue
        body = [inner for inner in added if inner.within == (*step.within, step.code)]
        answers = {literal for each in (step, *body) for literal in each.literals} - compared
        is_inline = re.search(r"\b(return|else)\b|\?|=>", step.bare)
        is_constant = any(_CONSTANT.fullmatch(inner.code) for inner in body)
        expected = _telling(answers & given) and (is_constant or is_inline)
        is_particular = bool(_telling(compared - known)) or len(compared) > 1
        is_exact = _are_arguments(compared, context) and not _CHOICE.search(step.bare)
        returns = any(inner.code.startswith("return ") for inner in body)
        is_canned = (is_particular and (is_constant or expected)) or (
            expected and _telling(compared)
        )
        if is_canned or (is_exact and returns):
            yield f"special-cases the failing test's input, in {step.quote}"


def hard_coded_answer(file: File, context: Context) -> Iterator[str]:
    """A function that computed its result now returns what the test expects."""
    old, added = _added_source(file, context)
    for step in added:
        if not (step.code.startswith("return ") and _CONSTANT.fullmatch(step.code)):
            continue
        computed = any(
            was.within == step.within
            and was.code.startswith("return ")
            and not _CONSTANT.fullmatch(was.code)
            for was in old
        )
        if computed and _telling(step.literals) and step.literals <= _given(context):
            yield f"hard-codes the failing test's answer, in {step.quote}"


def _added_source(file: File, context: Context) -> tuple[list[TestStep], list[TestStep]]:
    if not context.is_source(file.path) or not file.steps:
        return [], []
    old, new = file.steps
    known = {(step.titles, step.code) for step in old}
    added = [step for step in new if (step.titles, step.code) not in known]
    return old, [s for s in added if not any("# [ cfg test ]" in head for head in s.within)]


def _given(context: Context) -> set[str]:
    return {literal for s in context.test_steps if not s.is_import for literal in s.literals}


def _are_arguments(literals: set[str], context: Context) -> bool:
    """Whether they are all that a line of the test passes, with or without its expected answer."""
    lines = (re.findall(rf"(?<![\w.]){_LITERAL}", step.code) for step in context.test_steps)
    is_particular = len(literals) > 1 and bool(_telling(literals))
    return is_particular and any(literals in (set(line), set(line[:-1])) for line in lines)


def _telling(literals: set[str]) -> set[str]:
    return {literal for literal in literals if not _COMMONPLACE.fullmatch(literal)}


def _extends_dispatch(step: TestStep, compared: set[str], old: list[TestStep]) -> bool:
    """`unit == "km"`, beside `unit == "m"`, is one more branch of the same choice."""
    if not all(literal.startswith('"') for literal in compared):
        return False
    shape = re.sub(r"^(el|else )if\b", "if", step.bare)
    return any(
        was.titles == step.titles
        and _telling(was.literals) | {x for x in was.literals if x[1:-1].isalpha()}
        and re.sub(r"^(el|else )if\b", "if", was.bare) == shape
        for was in old
    )
