"""A CI file's YAML, and the loose shapes that its values may take."""

from typing import Any

import yaml

from redproof.errors import BadInput
from redproof.text import decode, one_line

MAX_VALUES = 200_000  # with aliases spelled out

Document = dict[str, Any]


class Unquoted(str):
    """A scalar that a forge may take for a number or a boolean."""


class Reference(list[str]):
    """GitLab's `!reference [job, key]`."""


class _Loader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node))
        return text if node.style else Unquoted(text)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        own = super().construct_mapping(node, deep=True)
        bases = reversed(items(own.pop("<<", None)))
        return {key: value for base in bases for key, value in mapping(base).items()} | own

    def construct_reference(self, node: Any) -> Reference:
        return Reference(self.construct_sequence(node))


_Loader.add_constructor("!reference", _Loader.construct_reference)


def parse(data: bytes | None, name: str) -> Document:
    """Every scalar stays text, so `on` is not a boolean, and a tag builds nothing."""
    try:
        documents = list(yaml.load_all(decode(data or b""), _Loader))
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{name} is not valid YAML: {one_line(str(error))}.", "Fix it.") from None
    last = documents[-1] if documents else None  # GitLab's files may begin with a `spec`
    if last and not isinstance(last, dict):
        raise BadInput(f"{name} is not a mapping of keys to values.", "Fix it.")
    _check_size(last, name)
    return last or {}


def _check_size(value: object, name: str) -> None:
    waiting = [value]
    for _ in range(MAX_VALUES):
        if not waiting:
            return
        if isinstance(value := waiting.pop(), dict | list):
            waiting += value.values() if isinstance(value, dict) else value
    raise BadInput(f"{name} expands to over {MAX_VALUES:,} values.", "Use fewer aliases.")


def at(value: object, *keys: str) -> object:
    for key in keys:
        value = mapping(value).get(key)
    return value


def mapping(value: object) -> Document:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """A list, or one value that stands for a list."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def text(value: object) -> str:
    return str(value) if isinstance(value, str) else ""


def words(value: object) -> list[str]:
    """One word, a list of them or a mapping's keys: CI files allow each."""
    found = list(value) if isinstance(value, dict) else items(value)
    return [word for word in map(text, found) if word]
