"""pytest's own start is most of a narrowed run, so it is neither traced nor swept of garbage.

It ends before any of the project's code is loaded.
"""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False  # importing typing would slow down every process
if TYPE_CHECKING:
    from typing import Any, Callable

TRACERS = ("redproof_trace", "redproof_values")
NOT_THE_PROJECTS = (f"{sys.base_prefix}/lib/", f"{os.path.dirname(__file__)}/")
_waiting: list[str] | None = None  # the tracers, while the start lasts
_is_only_pytest = False


def begin() -> None:
    global _waiting, _is_only_pytest
    _waiting, _is_only_pytest = [], True
    gc.disable()


def load(module: str) -> None:
    if _waiting is not None and module in TRACERS:
        _waiting.append(module)
    else:
        __import__(module)


def loading(path: str) -> None:
    if _waiting is not None and "-packages" not in path and not path.startswith(NOT_THE_PROJECTS):
        end()


def end() -> None:
    global _waiting
    if _waiting is not None:
        modules, _waiting = _waiting, None
        for module in modules:
            __import__(module)
        gc.freeze()  # or each collection, and the exit, would walk all of pytest again
        gc.enable()


def stop_tracing() -> None:
    """The tests are over, and only pytest's summary is left."""
    if _is_only_pytest and _is_ours(sys.gettrace()):
        sys.settrace(None)


def _is_ours(tracer: object) -> bool:
    return getattr(tracer, "__module__", "") in TRACERS


def untraced(function: Callable[..., Any]) -> Callable[..., Any]:
    """For pytest's slowest work, which runs none of the project's logic."""

    def call(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        tracer = sys.gettrace()
        if not _is_ours(tracer):
            return function(*arguments, **options)
        sys.settrace(None)
        try:
            return function(*arguments, **options)
        finally:
            sys.settrace(tracer)

    return call
