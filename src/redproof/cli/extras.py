"""Refuse a command whose extra is not installed."""

from importlib import util

from redproof.errors import BadInput


def require_extra(extra: str, *modules: str) -> None:
    if missing := [name for name in modules if util.find_spec(name) is None]:
        raise BadInput(f"{missing[0]} is not installed.", how_to_install(extra))


def how_to_install(extra: str) -> str:
    # Never by redproof's name: in a package index, that could be anyone's.
    return (
        f"Install redproof again with its `{extra}` extra, and any others that you use. "
        f"In its clone: uv tool install '.[{extra}]'"
    )
