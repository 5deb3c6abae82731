"""Keep the bytecode that Python and pytest may not write beside its source.

It is found by the source's content, so no edit can leave it stale, however quick.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False  # importing typing would slow down every process
if TYPE_CHECKING:
    from typing import Any, Callable

head_start = __import__("redproof_head_start")

MAGIC = sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
# Taken now: tests replace these.
_open, _replace, _exists, _urandom = open, os.replace, os.path.exists, os.urandom


class Bytecode:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.checkout: str = plan["checkout"]
        self.libraries: str = plan["bytecode"]
        self.own: str = plan["own_bytecode"]  # goes with the checkout, as it may hold secrets
        self.serves_pytest = False

    def install(self) -> None:
        read, to_code = SourceFileLoader.get_data, SourceFileLoader.source_to_code

        def get_data(loader: SourceFileLoader, path: str) -> bytes:
            self.serve_pytest()
            head_start.loading(str(path))
            # A loader that instruments what it compiles must go on doing so.
            is_plain = type(loader).source_to_code is to_code
            if is_plain and str(path).endswith(".pyc") and not _exists(path):
                source, name = read(loader, loader.path), str(loader.path)
                code = self.kept(name, source, "", lambda: to_code(loader, source, name))
                if code:
                    # Flags 3: a hash-based file, which Python checks against the source.
                    return MAGIC + b"\3\0\0\0" + digest_of(source) + code  # type: ignore[no-any-return]
            return read(loader, path)

        SourceFileLoader.get_data = get_data  # type: ignore[method-assign, assignment]

    def serve_pytest(self) -> None:
        """It compiles test modules and plug-ins by itself, with their assertions rewritten."""
        module: Any = None if self.serves_pytest else sys.modules.get("_pytest.assertion.rewrite")
        if not hasattr(module, "_rewrite_test"):
            return
        self.serves_pytest, rewrite = True, module._rewrite_test

        def rewrite_test(path: Any, config: Any) -> Any:
            __tracebackhide__ = True
            try:
                hooked = config.getini("enable_assertion_pass_hook")
                kind = f"-{module.PYTEST_TAG}-{hooked}"
                with _open(path, "rb") as file:
                    source = file.read()
            except (AttributeError, OSError, ValueError):
                return rewrite(path, config)
            data = sys.dont_write_bytecode and self.kept(
                str(path), source, kind, lambda: rewrite(path, config)[1]
            )
            if not data:
                return rewrite(path, config)
            code = marshal.loads(data)
            _imp._fix_co_filename(code, str(path))  # type: ignore[attr-defined]
            return None, code  # the first is only for writing pytest's own cache

        def load_test(path: Any, config: Any) -> Any:
            __tracebackhide__ = True
            head_start.loading(str(path))
            return head_start.untraced(rewrite_test)(path, config)

        module._rewrite_test = load_test

    def kept(self, path: str, source: bytes, kind: str, make: Callable[[], Any]) -> bytes | None:
        """None if it has to be compiled in the usual way, for its error or warning to show."""
        is_own = path.startswith(self.checkout) or not path.startswith("/")
        name = f"{digest_of(source).hex()}-{len(source)}-{sys.flags.optimize}{kind}"
        saved = f"{self.own if is_own else self.libraries}/{name}"
        try:
            if _exists(saved):
                with _open(saved, "rb") as file:
                    return file.read()
            data = marshal.dumps(without_warnings(make) if is_own else make())
        except Exception:
            return None
        try:
            partial = f"{saved}.{_urandom(4).hex()}"
            with _open(partial, "wb") as out:
                out.write(data)
            _replace(partial, saved)
        except Exception:  # as in the sandbox, which cannot write to the cache
            pass
        return data


def digest_of(source: bytes) -> bytes:
    return _imp.source_hash(int.from_bytes(MAGIC, "little"), source)


def without_warnings(make: Callable[[], Any]) -> Any:
    import warnings

    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        code = make()
    # The syntax tree's old names are pytest's own business, and not the source's.
    if any("/_pytest/" not in each.filename for each in given):
        raise Warning
    return code
