"""Carry out the lab's plan for one Python process: what it imports, and where it may write."""

# Importing pathlib would slow down every process.
# ruff: noqa: PTH105, PTH110, PTH112, PTH119, PTH123

from __future__ import annotations

import _imp
import atexit
import marshal
import os
import site
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False  # importing typing would slow down every process
if TYPE_CHECKING:
    from typing import Any

# These only start or install the loop's Python, and need their own dependencies as they are.
LAUNCHERS = ("pip", "pip3", "poetry", "pdm", "pipenv", "hatch", "tox", "nox", "conda")


def start(plan: dict[str, Any], layer_source: str) -> None:
    sys.dont_write_bytecode = True
    cache_bytecode(plan["bytecode"], plan["checkout"])
    arguments = getattr(sys, "argv", None) or [""]
    if sys.prefix == sys.base_prefix:
        divert_pip(plan["user_base"], arguments)
    if os.path.basename(arguments[0]) in LAUNCHERS or is_pip(arguments):
        return
    environment = __import__("redproof_environment")
    redirect = __import__("redproof_redirect").Redirect(plan)
    installed = environment.find_installed()
    redirect.apply(installed)
    dependencies = {k: v for k, v in installed.items() if k not in redirect.distributions}
    record = environment.record(plan["run"], layer_source, dependencies)
    if plan["tag"] == environment.TAG:
        environment.overlay(plan)
    atexit.register(redirect.report, record)


def is_pip(arguments: list[str]) -> bool:
    """At start-up `python -m pip` shows only as "-m", so its first argument has to tell."""
    program = os.path.basename(arguments[0])
    changes = "install" in arguments[1:4] or "uninstall" in arguments[1:4]
    return changes and (program == "-m" or program.startswith("pip"))


def divert_pip(base: str, arguments: list[str]) -> None:
    """Outside a virtual environment, `pip install` goes to a user folder that the lab owns."""
    elsewhere = any(word.startswith(("-t", "--target", "--prefix", "--root")) for word in arguments)
    if is_pip(arguments) and "uninstall" in arguments:
        os.environ["PIP_REQUIRE_VIRTUALENV"] = "1"
    elif is_pip(arguments) and not elsewhere:
        os.environ.update(PIP_USER="1", PYTHONUSERBASE=base)
        site.USER_BASE = site.USER_SITE = None
        site.getusersitepackages()
        return
    folder = "{}/lib/python{}.{}/site-packages".format(base, *sys.version_info)
    if os.path.isdir(folder):
        __import__("redproof_environment").add_before_site_packages([folder])
        site.addsitedir(folder)


def cache_bytecode(cache: str, checkout: str) -> None:
    """Keep the bytecode that we may not write beside the user's libraries, by their content.

    The checkout is always compiled afresh, so that its syntax warnings show in every run.
    """
    bootstrap = sys.modules["_frozen_importlib_external"]
    read = SourceFileLoader.get_data

    def compiled(path: str, source: bytes) -> bytes:
        digest = _imp.source_hash(int.from_bytes(bootstrap.MAGIC_NUMBER, "little"), source)
        saved = f"{cache}/{digest.hex()}-{len(source)}-{sys.flags.optimize}"
        if os.path.exists(saved):
            with open(saved, "rb") as file:
                return file.read()
        code = compile(source, path, "exec", dont_inherit=True)
        # Flags 3: a hash-based file, which Python checks against the source.
        data: bytes = bootstrap.MAGIC_NUMBER + b"\3\0\0\0" + digest + marshal.dumps(code)
        partial = f"{saved}.{os.urandom(4).hex()}"
        with open(partial, "wb") as out:
            out.write(data)
        os.replace(partial, saved)
        return data

    def get_data(self: SourceFileLoader, path: str) -> bytes:
        is_library = not str(self.path).startswith(checkout)
        if is_library and str(path).endswith(".pyc") and not os.path.exists(path):
            try:
                return compiled(self.path, read(self, self.path))
            except (SyntaxError, ValueError, Warning):
                pass  # Python meets the same error next, and reports it in its usual way
        return read(self, path)

    SourceFileLoader.get_data = get_data  # type: ignore[method-assign, assignment]
