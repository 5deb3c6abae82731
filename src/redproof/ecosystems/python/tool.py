"""The Python interpreter."""

import json
import re
import sys
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from redproof.ecosystems.tools import NUMBERS, Cadence, Install, Sign, Start, Tool, Version, spelt

if TYPE_CHECKING:
    from redproof.loop.project import Project

REPLACED = "replaced-packages.json"  # in a run's folder

_STANDARD = rf"(?:{'|'.join(sorted(sys.stdlib_module_names))})(?:\.\w+)*"
_ABSTRACT = r"(?:(?:Mutable)?(?:Mapping|Sequence|Set)|Iterable|Iterator|Callable|Hashable)"


class Python(Tool):
    def program_of(self, project: "Project") -> str | None:
        return project.interpreter.base_executable if project.interpreter else None

    def for_a_job(self, install: Install, project: "Project", *, is_usual: bool) -> Start | None:
        """A job that installs packages begins with none, and so gets their newest releases."""
        from redproof.ecosystems.python import ECOSYSTEM
        from redproof.ecosystems.python.packages.empty import empty_environment

        if is_usual and not re.search("|".join(ECOSYSTEM.installs), project.shell_lines):
            return None
        folder = empty_environment(install.program, project)
        return (folder / "bin", {"VIRTUAL_ENV": str(folder)}) if folder else None

    def was_used(self, folder: Path, install: Install) -> bool:
        """tox and its like start on the Python that they are given, and then choose another."""
        from redproof.ecosystems.python.packages.pins import interpreter_in

        ran = interpreter_in(folder)
        return ran is not None and ran.version == spelt(install.version)

    def packages_in(self, folder: Path) -> Mapping[str, str]:
        file = folder / REPLACED
        return dict(json.loads(file.read_bytes())) if file.exists() else {}


def allows(wanted: str, version: Version) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return spelt(version) in SpecifierSet(wanted)
    except InvalidSpecifier:
        return True


_CLASSIFIER = r"Programming Language :: Python :: (\d\.\d+)"
_REQUIRES = r"""\b(?:requires-python|python_requires)\s*=\s*["']?([<>=!~][<>=!~\d.*, ]+)"""

TOOL = Python(
    name="python",
    title="Python",
    cadence=Cadence((3, 8), date(2019, 10, 1), 365.25),
    oldest=(3, 8),
    install="uv python install {series}",
    programs=("python3",),
    answer=rf"Python ({NUMBERS})\s*",
    versioned="python3.*[0-9]",
    homes=(
        ("PYENV_ROOT", "~/.pyenv", "versions/*/bin"),
        ("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python", "*/bin"),
    ),
    is_on_path=False,
    pins={
        ".python-version": rf"^({NUMBERS})",
        "runtime.txt": rf"^python-({NUMBERS})",
        "Pipfile": rf"""^python_version\s*=\s*["']({NUMBERS})""",
    },
    lists=dict.fromkeys(("pyproject.toml", "setup.py", "setup.cfg"), _CLASSIFIER)
    | {"tox.ini": r"(?:\bpy|(?<=\d),|\bpy\{)(3\.?\d\d?)\b"},
    ranges=dict.fromkeys(("pyproject.toml", "setup.py", "setup.cfg"), _REQUIRES),
    allows=allows,
    action=r"setup-(?:python|uv|pdm|miniconda)\b",
    input="python-version",
    logged=(
        rf"platform \w+ -- Python ({NUMBERS})",
        rf"Using (?:CPython|Python) ({NUMBERS})",
        rf"Successfully set up CPython \(({NUMBERS})\)",
    ),
    signs=(
        Sign(rf"name '{_ABSTRACT}' from 'collections'", until=(3, 9)),
        Sign(rf"module 'collections' has no attribute '{_ABSTRACT}'", until=(3, 9)),
        Sign(r"No module named '(?:distutils|imp|asyncore|asynchat|smtpd)'", until=(3, 11)),
        Sign(r"has no attribute 'assert(?:\w*Equals|\w*Regexp\w*|_)'", until=(3, 11)),
        Sign(
            r"No module named '(?:aifc|audioop|cgi|cgitb|chunk|crypt|imghdr|lib2to3|mailcap|nntplib"
            r"|pipes|sndhdr|sunau|telnetlib|uu|xdrlib)'",
            until=(3, 12),
        ),
        Sign(r"No module named 'zoneinfo'|'type' object is not subscriptable", since=(3, 9)),
        Sign(r"operand type\(s\) for \|: '(?:type|types\.GenericAlias)'", since=(3, 10)),
        Sign(r"No module named 'tomllib'", since=(3, 11)),
        Sign(rf"module '{_STANDARD}' has no attribute '\w+'"),
        Sign(rf"cannot import name '\w+' from '{_STANDARD}'"),
        Sign(r"(?:remov\w+ in|requires) Python 3\.\d+"),
    ),
)
