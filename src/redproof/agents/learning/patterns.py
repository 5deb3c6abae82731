"""Enforcement by ast-grep: read a rule, try it on a fix, and search code with it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec
from ast_grep_py import SgNode, SgRoot

from redproof.agents.learning.fix_diff import ChangedFile
from redproof.agents.library import Enforcement, FailureClass
from redproof.code.languages import LANGUAGES, language_of
from redproof.code.paths import is_test, matches
from redproof.errors import BadInput, Exit, RedproofError
from redproof.text import one_line

MAX_RULE_BYTES = 64 << 10
_MATCHING = ("rule", "constraints", "utils")
_SCOPE = ("files", "ignores")
_SIDES = ("before", "after")
_IGNORE = re.compile(r"redproof-ignore: *([\w-]+(?: *, *[\w-]+)*)")


class Refused(RedproofError):
    """The enforcement does not tell the broken code from the fixed."""

    exit_code = Exit.STOP


class Unmatchable(BadInput):
    """ast-grep cannot use the rule with this grammar."""


class Source:
    """One file, parsed once for all the rules."""

    def __init__(self, path: str, text: str, grammar: str) -> None:
        self.path = path
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.lines = text.split("\n")
        self._root = _parsed(text, grammar)

    def hits(self, config: dict[str, Any], names: list[str]) -> list[int]:
        """The lines on which a match starts, unless a comment there or above excuses the class."""
        files, ignores = (config.get(key, []) for key in _SCOPE)
        if (files and not matches(self.path, files)) or matches(self.path, ignores):
            return []
        starts = {node.range().start.line for node in _find(self._root, config)}
        return sorted(at + 1 for at in starts if self._excused(at).isdisjoint(names))

    def _excused(self, at: int) -> set[str]:
        above = [line for line in self.lines[at - 1 : at] if line.lstrip().startswith(("#", "/"))]
        listed = _IGNORE.findall("\n".join([*above, *self.lines[at : at + 1]]))
        return {name.strip() for names in listed for name in names.split(",")}


def grammar_of(path: str) -> str | None:
    language = language_of(path)
    return language.GRAMMAR.parsers[PurePosixPath(path).suffix] if language else None


def covers(enforcement: Enforcement, path: str) -> bool:
    """A rule shown on JavaScript also reads TypeScript, and the other way round."""
    language = language_of(path)
    return language is not None and enforcement.grammar in language.GRAMMAR.parsers.values()


def read_rule(text: str, source: str) -> dict[str, Any]:
    """From one of ast-grep's own rule files, what decides where it matches."""
    import yaml

    how = "Give one ast-grep rule, with a `rule:` key."
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise BadInput(f"{source} uses a YAML alias.", "Share parts through `utils:`.")
        loaded = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise BadInput(f"{source} is not valid YAML: {one_line(str(error))}.", how) from None
    if not isinstance(loaded, dict) or "rule" not in loaded:
        raise BadInput(f"{source} holds no rule.", how)
    return {key: loaded[key] for key in (*_MATCHING, *_SCOPE) if key in loaded}


def validate(enforcement: Enforcement) -> None:
    """A rule that cannot be used must not pass for one that found nothing."""
    if not any(enforcement.grammar in each.GRAMMAR.parsers.values() for each in LANGUAGES):
        raise Unmatchable(f"The grammar {enforcement.grammar!r} is not supported.")
    try:
        for key in _SCOPE:
            matches("x", msgspec.convert(enforcement.config.get(key, []), list[str]))
    except (msgspec.ValidationError, ValueError):
        raise Unmatchable("`files` and `ignores` must be lists of globs.") from None
    _find(_parsed("", enforcement.grammar), enforcement.config)


def accept(found: FailureClass, config: dict[str, Any], files: list[ChangedFile]) -> Enforcement:
    """The rule, if it fires on the code before the fix and nowhere in those files after it."""
    sources = [file for file in files if grammar_of(file.path) and not is_test(file.path)] or files
    errors = []
    grammars = list(dict.fromkeys(filter(None, (grammar_of(file.path) for file in sources))))
    for grammar in grammars:
        enforcement = Enforcement(kind="ast-grep", grammar=grammar, config=config)
        try:
            validate(enforcement)
        except Unmatchable as error:
            errors.append(error)
            continue
        own = [file for file in sources if grammar_of(file.path) == grammar]
        if not any(_places(enforcement, own, "before", found.names)):
            continue
        # Excusing the very line that was fixed must not make a rule pass.
        before, after = (len(list(_places(enforcement, own, side, []))) for side in _SIDES)
        remaining = _places(enforcement, own, "after", found.names if after < before else [])
        if place := next(remaining, None):
            raise Refused(
                f"Not accepted: the rule also fires on the fixed code, at {place}.",
                "Narrow the rule, or fix that place too.",
            )
        return enforcement
    if errors and len(errors) == len(grammars):
        raise errors[0]
    raise Refused(
        "Not accepted: the rule does not fire on the broken code.",
        f"See that code with `redproof classes show {found.id}`.",
    )


def _places(
    enforcement: Enforcement, files: list[ChangedFile], side: str, names: list[str]
) -> Iterator[str]:
    for file in files:
        for version in file.versions:
            source = Source(file.path, getattr(version, side), enforcement.grammar)
            for line in source.hits(enforcement.config, names):
                quote = one_line(source.lines[line - 1], 100)
                yield f"{file.path}:{max(version.line - 1, 0) + line}: `{quote}`"


def _parsed(text: str, grammar: str) -> SgNode:
    return SgRoot(text.encode(errors="replace").decode(), grammar).root()


def _find(root: SgNode, config: dict[str, Any]) -> list[SgNode]:
    matching: Any = {key: config[key] for key in _MATCHING if key in config}
    try:
        return root.find_all(matching)
    except Exception as error:  # ast-grep raises Exception itself
        cause = str(error).partition("Stack backtrace")[0].strip().rpartition("Caused by:")[2]
        raise Unmatchable(
            f"ast-grep cannot use the rule: {one_line(re.sub(r'(?m)^ +[0-9]+: ', '', cause), 300)}",
            "A pattern is one piece of valid code, with $NAME for a node and $$$ for several.",
        ) from None
