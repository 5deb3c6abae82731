"""Refuse a command whose extra is not installed."""

from importlib import util

from redproof.errors import BadInput, how_to_install


def require_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if util.find_spec(name) is None]:
        raise BadInput(f"{missing[0]} is not installed.", how_to_install(extra))
