"""Workspaces, small wheels and virtual environments, none of which needs a registry."""

import contextlib
import dataclasses
import inspect
import subprocess
import sys
import zipfile
from pathlib import Path

from redproof.config import LoopSettings, Settings
from redproof.git.command import Git
from redproof.loop.snapshot import Snapshot
from redproof.loop.workspace import Workspace

TOOLS = Path(sys.executable).parent


def contents(folder):
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@contextlib.contextmanager
def workspace_for(repo, command, subfolder="", **settings):
    """Also checks that the user's tree, `.git` and environments are left byte for byte."""
    before = contents(repo.root)
    with (
        Snapshot.take(Git(repo.root), repo.root / subfolder) as snapshot,
        Workspace.open(snapshot, command, Settings(loop=LoopSettings(**settings))) as workspace,
    ):
        yield workspace
    after = contents(repo.root)
    assert [path for path in before.keys() | after if before.get(path) != after.get(path)] == []


def at(workspace, commit, **changes):
    tree = workspace.git.text("rev-parse", f"{commit}^{{tree}}")
    return dataclasses.replace(workspace.red, tree=tree, commit=commit, **changes)


def output(workspace, world=None, **changes):
    """The last line that a successful run printed."""
    run = workspace.run(dataclasses.replace(world or workspace.red, **changes), timeout=120)
    assert (run.phase, run.exit_code) == ("loop", 0), run.text
    assert run.blind is None
    return run.text.strip().rpartition("\n")[2]


def shell(line, cwd):
    done = subprocess.run(line, shell=True, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def wheel(folder, name, version, files, requires=(), script=""):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        **files,
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {need}\n" for need in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{script}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    Path(folder).mkdir(exist_ok=True)
    path = Path(folder, f"{name}-{version}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text)
    return path


# A build backend that lives in the project, and generates a module as many real ones do.
BACKEND = f"""import zipfile
from pathlib import Path

{inspect.getsource(wheel)}

def build_wheel(wheel_directory, *_, **__):
    files = {{str(p.relative_to("src")): p.read_text() for p in Path("src").rglob("*.py")}}
    files["shop/_version.py"] = "VERSION = 7"
    return wheel(wheel_directory, "shop", "1", files, script="shop = shop:main").name


def build_editable(folder, *_, **__):
    Path("src/shop/_version.py").write_text("VERSION = 7")
    files = {{"shop.pth": str(Path("src").resolve())}}
    return wheel(folder, "shop", "1", files, script="shop = shop:main").name
"""


def make_venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))
