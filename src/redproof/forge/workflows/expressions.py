"""The `${{ … }}` language of Actions, as far as a file and the given contexts settle it."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from redproof.forge.workflows.document import Unquoted

MAX_CHARS = 21_000  # GitHub's limit for an expression

# By name: `matrix`, `inputs` and so on. What is missing is unknown, except in a `Complete` one.
Contexts = Mapping[str, object]

_EMBEDDED = re.compile(r"\$\{\{((?:'[^']*'|[^'}])*)\}\}")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")
_TOKEN = re.compile(rf"'(?:[^']|'')*'|{_NUMBER.pattern}|[A-Za-z_][\w-]*|&&|\|\||[=!<>]=|\S")
_LITERALS = {"true": True, "false": False, "null": None}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_UNKNOWN = object()


class Complete(dict[str, object]):
    """A context that is known whole, so that a name which it lacks is null."""


def fill(text: str, contexts: Contexts) -> str:
    def filled(match: re.Match[str]) -> str:
        value = _evaluate(match[1], contexts)
        return match[0] if value is _UNKNOWN else as_text(value)

    return _EMBEDDED.sub(filled, text)


def value_of(raw: object, contexts: Contexts) -> Any:
    """A value of the file with its types. One that is all an expression may be any JSON."""
    if isinstance(raw, dict):
        return Complete({key: value_of(each, contexts) for key, each in raw.items()})
    if isinstance(raw, list):
        return [value_of(each, contexts) for each in raw]
    if not isinstance(raw, str):
        return raw
    if whole := _EMBEDDED.fullmatch(raw.strip()):
        value = _evaluate(whole[1], contexts)
        return str(raw) if value is _UNKNOWN else value
    if isinstance(raw, Unquoted) and (raw in _LITERALS or _NUMBER.fullmatch(raw)):
        return _LITERALS[raw] if raw in _LITERALS else float(raw)
    return fill(raw, contexts)


def holds(condition: str, contexts: Contexts) -> bool | None:
    """None if it cannot be told."""
    whole = _EMBEDDED.fullmatch(condition.strip())
    value = _evaluate(whole[1] if whole else condition, contexts)
    return None if value is _UNKNOWN else _is_true(value)


def is_settled(value: object) -> bool:
    return "${{" not in str(value)


def as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _evaluate(source: str, contexts: Contexts) -> object:
    if len(source) <= MAX_CHARS:
        with suppress(IndexError, ValueError, TypeError, RecursionError):
            parser = _Parser(_TOKEN.findall(source)[::-1], contexts)
            value = parser.expression()
            return _UNKNOWN if parser.left else value
    return _UNKNOWN


class _Parser:
    def __init__(self, left: list[str], contexts: Contexts) -> None:
        self.left, self._contexts = left, contexts  # the next token is the last

    def expression(self, level: int = 0) -> object:
        if level == len(_LEVELS):
            return self._operand()
        value = self.expression(level + 1)
        while sign := self._take(*_LEVELS[level]):
            value = _combined(sign, value, self.expression(level + 1))
        return value

    def _operand(self) -> object:
        if self._take("!"):
            value = self._operand()
            return value if value is _UNKNOWN else not _is_true(value)
        value = self._first()
        while sign := self._take(".", "["):
            value = _member(value, self.left.pop() if sign == "." else self._until("]")[0])
        return value

    def _first(self) -> object:
        token = self.left.pop()
        if token == "(":
            return self._until(")")[0]
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if token in _LITERALS or _NUMBER.fullmatch(token):
            return _LITERALS[token] if token in _LITERALS else float(token)
        if not self._take("("):
            return _member(self._contexts, token)
        function, arguments = _FUNCTIONS.get(token.lower()), self._until(")")
        return function(*arguments) if function and _UNKNOWN not in arguments else _UNKNOWN

    def _until(self, end: str) -> list[object]:
        values = []
        while not self._take(end):
            values.append(self.expression())
            self._take(",")
        return values

    def _take(self, *signs: str) -> str:
        return self.left.pop() if self.left and self.left[-1] in signs else ""


def _member(value: object, name: object) -> object:
    if value is _UNKNOWN or name is _UNKNOWN or name == "*":
        return _UNKNOWN
    if isinstance(value, list):
        return value[int(_number(name))]
    if not isinstance(value, Mapping):
        return None
    matching = (each for key, each in value.items() if key.lower() == as_text(name).lower())
    found = next(matching, None if isinstance(value, Complete) else _UNKNOWN)
    return _UNKNOWN if isinstance(found, str) and not is_settled(found) else found


def _combined(sign: str, left: Any, right: Any) -> object:
    if sign in ("&&", "||") and left is not _UNKNOWN:
        return right if _is_true(left) == (sign == "&&") else left
    if left is _UNKNOWN or right is _UNKNOWN:
        return _UNKNOWN
    if isinstance(left, str) and isinstance(right, str):
        return _COMPARISONS[sign](left.lower(), right.lower())
    return _COMPARISONS[sign](_number(left), _number(right))


def _is_true(value: object) -> bool:
    return isinstance(value, list | dict) or bool(value)


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(value or 0)
    return math.nan


def _lower(value: object) -> str:
    return as_text(value).lower()


def _contains(whole: object, part: object) -> bool:
    return _lower(part) in (map(_lower, whole) if isinstance(whole, list) else _lower(whole))


def _format(pattern: object, *values: object) -> str:
    def placed(match: re.Match[str]) -> str:
        return as_text(values[int(match[1])]) if match[1] else match[0][0]

    return re.sub(r"\{\{|\}\}|\{(\d+)\}", placed, as_text(pattern))


def _join(values: object, between: object = ",") -> str:
    return as_text(between).join(map(as_text, values if isinstance(values, list) else [values]))


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "contains": _contains,
    "startswith": lambda whole, part: _lower(whole).startswith(_lower(part)),
    "endswith": lambda whole, part: _lower(whole).endswith(_lower(part)),
    "format": _format,
    "join": _join,
    "fromjson": lambda value: json.loads(as_text(value), object_hook=Complete),
    # As they are while nothing has failed.
    "success": lambda: True,
    "always": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}
