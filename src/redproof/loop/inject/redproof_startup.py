"""Carry out our plan for one Python process: what it imports, and where it may write."""

# Importing pathlib would slow down every process.

from __future__ import annotations

import atexit
import marshal
import os
import site
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False  # importing typing would slow down every process
if TYPE_CHECKING:
    from typing import Any

head_start = __import__("redproof_head_start")

# These only start or install the loop's Python, and need their own dependencies as they are.
LAUNCHERS = ("pip", "poetry", "pdm", "pipenv", "hatch", "tox", "nox", "conda")


def start() -> None:
    layer_plan, layer_source = getattr(sys, "_redproof_layer", ("", ""))
    plan = os.environ.get("REDPROOF_PYTHON_PLAN", layer_plan)
    if plan and os.path.exists(plan):
        with open(plan, "rb") as file:
            follow(marshal.load(file), layer_source)
    for name in os.environ.get("REDPROOF_INJECT", "").split():
        head_start.load(name)
    here = os.path.dirname(__file__)
    sys.path[:] = [*(entry for entry in sys.path if entry != here), here]
    run_users_sitecustomize()


def run_users_sitecustomize() -> None:
    # When redproof studies its own tests, there is a second folder like this one.
    others = [entry for entry in sys.path if not entry.endswith("/redproof/loop/inject")]
    theirs = PathFinder.find_spec("sitecustomize", others)
    if theirs and theirs.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(theirs)
        theirs.loader.exec_module(module)


def follow(plan: dict[str, Any], layer_source: str) -> None:
    sys.dont_write_bytecode = True
    __import__("redproof_bytecode").Bytecode(plan).install()
    arguments = getattr(sys, "argv", None) or [""]
    program = program_name(arguments)
    if sys.prefix == sys.base_prefix:
        divert_pip(plan["user_base"], arguments if program == "pip" else [])
    if program == "pytest" and "redproof_pytest" in os.environ.get("REDPROOF_INJECT", ""):
        head_start.begin()
    if program == "nox" and not any("reuse" in word for word in arguments):
        arguments.insert(1, "--reuse-existing-virtualenvs")  # they are kept between runs
    if program == "nox" and os.environ.pop("REDPROOF_INSTALLED", ""):
        arguments.insert(1, "--no-install")
    if program in LAUNCHERS and program not in plan["own"]:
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


def program_name(arguments: list[str]) -> str:
    name = os.path.basename(arguments[0])
    if name == "-m":  # the module's own name is not yet in sys.argv
        if original := getattr(sys, "orig_argv", None):
            name = original[-len(arguments)]
        elif arguments[1:2] in (["install"], ["uninstall"]):  # before 3.10, only this can tell
            name = "pip"
    return name.rstrip("0123456789.")


def divert_pip(base: str, pip_arguments: list[str]) -> None:
    """Outside a virtual environment, `pip install` goes to a user folder of our own."""
    elsewhere = any(
        word.startswith(("-t", "--target", "--prefix", "--root")) for word in pip_arguments
    )
    if "uninstall" in pip_arguments:
        os.environ["PIP_REQUIRE_VIRTUALENV"] = "1"
    elif "install" in pip_arguments and not elsewhere:
        os.environ.update(PIP_USER="1", PYTHONUSERBASE=base)
        site.USER_BASE = site.USER_SITE = None
        site.getusersitepackages()
        return
    folder = "{}/lib/python{}.{}/site-packages".format(base, *sys.version_info)
    if os.path.isdir(folder):
        __import__("redproof_environment").add_before_site_packages([folder])
        site.addsitedir(folder)
