"""Every ecosystem, and what they say together."""

import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from redproof.ecosystems import c, dotnet, go, jvm, node, php, python, ruby, rust

if TYPE_CHECKING:
    from redproof.ecosystems.runner import Runner
    from redproof.ecosystems.wrapper import Wrapper

ECOSYSTEMS = {
    package.__name__: package.ECOSYSTEM
    for package in (python, node, go, rust, jvm, ruby, php, dotnet, c)
}


def gathered(field: str) -> tuple[str, ...]:
    """One of `Ecosystem`'s lists, from all of them."""
    return tuple(item for each in ECOSYSTEMS.values() for item in getattr(each, field))


def named(patterns: Iterable[str]) -> re.Pattern[str]:
    """Finds a path that ends in one of these names."""
    return re.compile(rf"(^|/)({'|'.join(patterns)})$")


@cache
def parts(field: str) -> list[Any]:
    """What each ecosystem names in this field, loaded."""
    found = []
    for package, each in ECOSYSTEMS.items():
        names = getattr(each, field) or ()
        for name in [names] if isinstance(names, str) else names:
            path, _, attribute = name.partition(":")
            module = import_module(f"{package}.{path}")
            found.append(getattr(module, attribute) if attribute else module)
    return found


@cache
def wrappers() -> tuple["Wrapper", ...]:
    return tuple(parts("wrapper"))


@cache
def runners() -> tuple["Runner", ...]:
    return tuple(module.RUNNER for module in parts("runners"))
