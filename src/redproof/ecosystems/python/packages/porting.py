"""The user's environment under another Python.

It borrows every package that fits that Python. Of the rest, it installs those that the loop
imports, at the same version if there is a wheel of it, and hides the others.
"""

import hashlib
import json
import re
from functools import cached_property
from importlib.metadata import Distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from redproof.ecosystems.python.packages import pins, venv
from redproof.ecosystems.python.tool import REPLACED, allows
from redproof.ecosystems.tools import version_of
from redproof.loop.project import Interpreter
from redproof.loop.registry import setting
from redproof.loop.run_setup import PreparationFailed, RunSetup

_DESCRIBE = (
    "import json, sys; from importlib.machinery import EXTENSION_SUFFIXES as s; print(json.dumps(["
    "s[0].split('.')[1], '%d.%d.%d' % sys.version_info[:3], "
    "[p for p in sys.path if p.endswith('-packages')]]))"
)
_BUILT_FOR = re.compile(r"^Tag: cp3(\d+)-(\w+)-", re.MULTILINE)
_MISSING = re.compile(r"No module named '(\w+)")


class Port:
    def __init__(self, setup: RunSetup, own: Interpreter, program: str, home: Path) -> None:
        self._own = own
        self._folder = home / f"python-{hashlib.sha256(program.encode()).hexdigest()[:8]}"
        tag, version, _ = _describe(setup, program)
        self._other = Interpreter(program, program, tag, version, {}, {})
        self._sites: list[str] = _describe(setup, own.executable)[2]
        self._installed = _by_name(self._sites)
        self._local = {name for name, each in self._installed.items() if _is_local(each)}
        self._imported = set(own.imported)

    def environment(self) -> Path:
        """A virtual environment of that Python, which sees the user's packages and programs."""
        if self._folder.exists():
            return self._folder
        program, series = Path(self._other.executable), self._other.version.rpartition(".")[0]
        site = self._folder / f"lib/python{series}/site-packages"
        site.mkdir(parents=True)
        (self._folder / "bin").mkdir()
        (self._folder / "pyvenv.cfg").write_text(
            f"home = {program.parent}\nversion = {self._other.version}\n"
            "include-system-site-packages = false\n"
        )
        added = "".join(f"; site.addsitedir({each!a})" for each in self._sites)
        (site / "borrowed.pth").write_text(f"import site{added}\n")
        own = Path(self._own.executable).parent.parent
        for path in own.glob("bin/*") if venv.is_venv(own) else self._scripts():
            if path.is_file():
                venv.add_program(path, self._folder, own)
        for name in {"", "3", series, self._own.version.rpartition(".")[0]}:
            (self._folder / f"bin/python{name}").unlink(missing_ok=True)
            (self._folder / f"bin/python{name}").symlink_to(program)
        return self._folder

    def overlay(self, setup: RunSetup) -> pins.Overlay:
        if self._other.tag != self._own.tag and any(
            path.endswith(f".{self._own.tag}.so") for path in setup.project.ignored
        ):
            raise setup.failure(f"The project is compiled for Python {self._own.version}.")
        wanted = self._wanted()
        if own := [name for name in wanted if name in self._local]:
            raise setup.failure(f"{own[0]} is compiled for Python {self._own.version}.")
        folders = [str(self._install(setup, wanted))] if wanted else []
        added = _by_name(folders)
        # A release from the index must never stand in for the checkout's code.
        if own := [name for name in added if name in self._local]:
            raise setup.failure(f"What this Python needs would replace {own[0]}.")
        replaced = {
            name: each.version
            for name, each in added.items()
            if name in self._installed and self._installed[name].version != each.version
        }
        (setup.folder / REPLACED).write_text(json.dumps(replaced))
        return pins.Overlay(self._other.tag, [*self._unfit, *added], folders)

    def fell_short(self, output: str) -> bool:
        """A run that gets further than the red one may import more."""
        missed = set(_MISSING.findall(output)) - self._imported
        self._imported |= missed
        return any(missed & _modules(self._installed[name]) for name in self._unfit)

    @cached_property
    def _unfit(self) -> list[str]:
        if self._other.tag == self._own.tag:
            return []
        return [name for name, each in self._installed.items() if not self._fits(each)]

    def _fits(self, package: Distribution) -> bool:
        version = version_of(self._other.version)
        builds = _BUILT_FOR.findall(package.read_text("WHEEL") or "")
        if builds and not any(abi == "abi3" and int(least) <= version[1] for least, abi in builds):
            return False
        wanted = package.metadata.get_all("Requires-Python") or [""]
        return _is_local(package) or allows(wanted[0], version)

    def _wanted(self) -> dict[str, str]:
        """What to install for the packages in use, each with its limits."""
        have, wanted = self._installed, {}
        for name, package in have.items():
            if name not in self._local and self._imported.isdisjoint(_modules(package)):
                continue
            usual = {need.name for need in pins.requirements_of(package, self._own.version)}
            for need in pins.requirements_of(package, self._other.version):
                needed = str(canonicalize_name(need.name))
                if needed not in have and need.name not in usual:  # a backport
                    wanted[needed] = str(need.specifier)
                elif needed in have and needed not in self._local and name in self._unfit:
                    wanted[needed] = f"<={have[needed].version}"  # or it would get a later one
            if name in self._unfit:
                wanted[name] = f"<={package.version}"
        return wanted

    def _install(self, setup: RunSetup, wanted: dict[str, str]) -> Path:
        def install(first: str, *more: str) -> Path:
            # Told to leave dependencies out, uv may not see which Python a release requires.
            return pins.install_cached(setup, self._other, first, "--only-binary", ":all:", *more)

        try:
            return install(*(name + spec for name, spec in sorted(wanted.items())))
        except PreparationFailed:
            if version_of(self._other.version) < version_of(self._own.version):
                raise
            return install(*sorted(wanted))  # only later releases have wheels for a later Python

    def _scripts(self) -> list[Path]:
        """Outside a virtual environment, the packages' programs lie among the machine's."""
        return [
            Path(str(each.locate_file(path)))
            for each in self._installed.values()
            for path in _files(each)
            if re.fullmatch(r"(\.\./)+bin/[^/]+", path)
        ]


def _describe(setup: RunSetup, program: str) -> tuple[str, str, list[str]]:
    """Its tag, its version and its folders of packages."""
    try:
        tag, version, sites = json.loads(setting([program, "-E", "-c", _DESCRIBE], setup.project))
    except ValueError:
        raise setup.failure(f"{program} does not start as a Python should.") from None
    return tag, version, sites


def _by_name(folders: list[str]) -> dict[str, Distribution]:
    every = reversed(list(distributions(path=folders)))  # the first on the path wins
    return {str(canonicalize_name(each.name)): each for each in every if each.name}


def _files(package: Distribution) -> list[str]:
    return [row.rsplit(",", 2)[0] for row in (package.read_text("RECORD") or "").splitlines()]


def _modules(package: Distribution) -> set[str]:
    return {re.split(r"[/.]", path)[0] for path in _files(package)}


def _is_local(package: Distribution) -> bool:
    """Installed from a folder, as the project itself is."""
    return '"dir_info"' in (package.read_text("direct_url.json") or "")
