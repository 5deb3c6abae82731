"""Python: layers over the user's virtual environments, and the plan that start-up follows."""

import hashlib
import marshal
import os
import re
import shutil
from pathlib import Path

from packaging.utils import canonicalize_name

from redproof.ecosystems.python.packages import pins as python_packages
from redproof.ecosystems.python.packages import venv
from redproof.ecosystems.python.packages.installed_copy import InstalledCopies
from redproof.ecosystems.python.packages.porting import Port
from redproof.ecosystems.python.packages.uv import Uv
from redproof.ecosystems.python.tool import TOOL
from redproof.git.trees import changed_entries
from redproof.loop.lending import NATIVE_SOURCE
from redproof.loop.mounts import copy_on_write
from redproof.loop.project import Interpreter, Project, folder_of, manifests
from redproof.loop.registry import ask
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import cache_folder, remove
from redproof.loop.toolchain import Toolchain
from redproof.shell.pieces import pieces

_NAME = re.compile(
    r"""(?:^\[(?:project|tool\.poetry|metadata)\]\s*$(?:\n(?!\[).*)*?\n\s*|\bsetup\([^)]*?\b)"""
    r"""name\s*=\s*["']?([\w.-]+)""",
    re.MULTILINE,
)
_EXTENSION = re.compile(r"\.(cpython-[^/]*|abi3)\.so$")


class Python(Toolchain):
    def __init__(self, project: Project, home: Path) -> None:
        super().__init__(project, home)
        self._plan = home / "python-plan"
        # What an untrusted patch has left must not serve another checkout.
        self._bytecode = (home if project.is_isolated else home.parent) / "bytecode"
        self._uv = Uv(project, home)
        self._managed = _managed_venv(project)
        self._venvs = _venvs_in_reach(project) | dict.fromkeys(self._managed, ())
        self._own = _own_distributions(project)
        self._copies = InstalledCopies(self._own)
        self._layers: dict[Path, Path] = {}  # each with its source
        self._ports: dict[str, Port] = {}
        self._port: Port | None = None  # of the latest run

    def tidy(self) -> list[str]:
        self._copies.note_installs()
        return []

    def configure(self, setup: RunSetup) -> None:
        setup.env |= {"PYTHONDONTWRITEBYTECODE": "1", "REDPROOF_PYTHON_PLAN": str(self._plan)}
        setup.env.pop("PYTHONPYCACHEPREFIX", None)
        # hatch keeps an environment for each path, and would sync the user's or leave ours there.
        setup.env["HATCH_DATA_DIR"] = str(self._home / "hatch")
        self._bytecode.mkdir(exist_ok=True)
        self._write_plan(setup, python_packages.Overlay())

    def protect(self, setup: RunSetup) -> None:
        for path in {path.resolve() for path in self._venvs}:
            if not path.is_relative_to(self._project.root):
                setup.around.append(copy_on_write(path, path, setup.folder))

    def provide(self, setup: RunSetup) -> None:
        for path in self._venvs:
            setup.show_original(path)
        if not setup.is_set_up:
            remove(self._home / "user")
        setup.prepend_path(self._home / "user/bin")
        sources = {path: path for path in self._venvs}
        if chosen := self._uv.choose(setup):
            sources[chosen[0]] = chosen[1]
        self._layers, self._port = {}, None
        if (program := dict(setup.world.tools).get(TOOL.name)) and self._project.interpreter:
            self._use_another_python(setup, self._project.interpreter, program, sources)
        self._layers |= {self._lay(setup, path, source): source for path, source in sources.items()}
        for path in self._managed:
            setup.env |= {"VIRTUAL_ENV": str(path), "PDM_PYTHON": str(path / "bin/python")}
            setup.env["PIPENV_VERBOSITY"] = "-1"

    def finish(self, setup: RunSetup) -> None:
        overlay = self._port.overlay(setup) if self._port else None
        if pins := python_packages.pins(setup.world):
            overlay = python_packages.install(setup, pins)
        if overlay:
            self._write_plan(setup, overlay)
            self._pin_programs(setup, overlay)
        self._rebuild_extensions(setup)
        self._copies.refresh(setup)

    def fell_short(self, output: str) -> bool:
        lacked_a_port = self._port is not None and self._port.fell_short(output)
        return lacked_a_port or self._copies.fell_short(output)

    def _use_another_python(
        self, setup: RunSetup, own: Interpreter, program: str, sources: dict[Path, Path]
    ) -> None:
        """Its environment takes the place, in `sources`, of the one that the red loop ran in."""
        if program not in self._ports:
            self._ports[program] = Port(setup, own, program, self._home)
        self._port = self._ports[program]
        ported, usual = self._port.environment(), Path(own.executable).parent.parent
        places = [path for path, source in sources.items() if source.resolve() == usual.resolve()]
        sources |= dict.fromkeys(places, ported)
        if not places:
            layer = self._lay(setup, ported, ported)
            self._layers[layer] = ported
            setup.moves[own.executable] = str(layer / "bin/python")
            setup.prepend_path(layer / "bin")

    def _lay(self, setup: RunSetup, path: Path, source: Path) -> Path:
        if path.is_relative_to(self._project.root) and path != self._project.root:
            layer = setup.root / path.relative_to(self._project.root)
        else:
            layer = self._home / f"venv-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"
            setup.moves |= dict.fromkeys([str(path), *self._venvs.get(path, ())], str(layer))
        if not (setup.is_set_up and layer.exists()):
            venv.create_layer(source, layer, self._plan)
        return layer

    def _pin_programs(self, setup: RunSetup, overlay: python_packages.Overlay) -> None:
        for layer, source in self._layers.items():
            for package in overlay.hidden:
                venv.remove_programs(package, layer, source)
            for folder in overlay.first:
                for program in Path(folder).glob("bin/*"):
                    if program.is_file():
                        venv.add_program(program, layer, source)
        # Under another Python only the layer's copies start one that has the user's packages.
        for folder in () if self._port else overlay.first:
            setup.prepend_path(Path(folder, "bin"))

    def _write_plan(self, setup: RunSetup, overlay: python_packages.Overlay) -> None:
        plan = {
            "run": str(setup.folder),
            "checkout": str(setup.root),
            "roots": sorted(self._project.spellings),
            "is_bound": bool(setup.around),
            # As it stands, the user's tree may well run an installed copy of an older state.
            "own": {} if setup.world.place == "tree" else self._own,
            "bytecode": str(cache_folder("bytecode")),
            "own_bytecode": str(self._bytecode),
            "user_base": str(self._home / "user"),
            **vars(overlay),
        }
        # Every Python reads this format, and without importing anything.
        self._plan.write_bytes(marshal.dumps(plan, 2))

    def _rebuild_extensions(self, setup: RunSetup) -> None:
        """The copy of a compiled module is good only while its sources are the red state's."""
        project, python = self._project, self._project.interpreter
        if not (python and project.settings.build is None and "setup.py" in setup.checkout.files):
            return
        if any(map(_EXTENSION.search, project.ignored)):
            changes = changed_entries(project.git, project.tree, setup.world.tree)
            if any(NATIVE_SOURCE.search(change.new_path) for change in changes):
                setup.builds.append(
                    python.line("setup.py", "-q", "build_ext", "--inplace", "--force")
                )


def _venvs_in_reach(project: Project) -> dict[Path, tuple[str, ...]]:
    """Those in the tree, on PATH or in the command; each with the command's spellings of it."""
    variables = [project.environ.get(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
    candidates = [project.root / name for name in project.ignored]
    candidates += [Path(p).parent for p in os.get_exec_path(project.environ) if p.startswith("/")]
    candidates += [Path(value) for value in variables if value and value.startswith("/")]
    found: dict[Path, tuple[str, ...]] = dict.fromkeys(filter(venv.is_venv, candidates), ())
    for word, path in project.named_paths().items():
        if venv.is_venv(path) and word.startswith("/"):
            found.setdefault(path, ())
        for folder in (path.parent, path.parent.parent):
            if "/bin" in word and venv.is_venv(folder):
                found[folder] = (*found.get(folder, ()), word.rpartition("/bin")[0])
    for path in found:
        is_theirs = str(path) in variables and not path.is_relative_to(cache_folder())
        if path.is_relative_to(project.root) or found[path] or is_theirs:
            project.note(f"borrowed, read-only: the Python environment {path}")
    _note_if_inactive(project, [path for path in found if path.is_relative_to(project.root)])
    return found


def _note_if_inactive(project: Project, venvs: list[Path]) -> None:
    """Another Python's pytest fails on every commit, which looks like a cause that is no commit."""
    program = next(iter(pieces(project.command)), "")
    if "/" in program or not (used := shutil.which(program)):
        return
    folders = [path / "bin" for path in venvs if (path / "bin" / program).is_file()]
    if folders and not any(Path(used).parent.samefile(folder) for folder in folders):
        project.note(f"{folders[0].parent} is not active, so `{program}` is {used}")


def _managed_venv(project: Project) -> list[Path]:
    """These tools keep an environment per project path, so in a checkout they would find none."""
    used = re.search(r"([^\s;&|(]*\b(poetry|pdm|pipenv)) +run\b", project.shell_lines)
    if not used:
        return []
    if used[2] == "pdm":  # asking pdm would write this file, or make an environment
        saved = project.root / folder_of(project.nearest("pyproject.toml") or "") / ".pdm-python"
        python = os.fsdecode(saved.read_bytes()) if saved.is_file() else ""
    else:
        question = ["env", "info", "--executable"] if used[2] == "poetry" else ["--py"]
        python = ask([used[1], *question], project)
    path = Path(python.strip()).parent.parent
    if not (path.is_absolute() and venv.is_venv(path)):
        return []
    project.note(f"borrowed, read-only: the Python environment {path}")
    return [path]


def _own_distributions(project: Project) -> dict[str, str]:
    """The names under which this repository's code may be installed, each with its folder."""
    paths = [
        path
        for name in ("setup.py", "setup.cfg", "pyproject.toml")
        for path in manifests(project.manifests, name)
        if not re.search(r"(^|/)(tests?|examples?|docs?)/", path)
    ]
    return {
        str(canonicalize_name(found[1])): folder_of(path)
        for path, text in project.read(project.files, paths).items()
        if (found := _NAME.search(text))
    }
