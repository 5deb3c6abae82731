"""A virtual environment of our own, laid over one that must not change.

Its site-packages holds one line, which adds the other's. Imports find everything, while pip and
uv count only what is in the layer as theirs to replace.
"""

import csv
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from redproof.loop.injection import INJECT
from redproof.loop.project import relocate
from redproof.loop.scratch import copy_tree, remove

_MAX_SCRIPT_BYTES = 1 << 20
_SHEBANG = re.compile(rb"#!.*python.*\n|#!/bin/sh\n'''exec' .*python.*\n' '''\n")


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") and os.path.isdir(folder / "bin")  # noqa: PTH112, PTH113


def site_folders(venv: Path) -> list[Path]:
    return sorted(venv.glob("lib/*/site-packages"))


def distributions(venv: Path) -> Iterator[tuple[str, str, Path]]:
    """Each installed package's name, version and metadata folder."""
    for folder in venv.glob("lib/*/site-packages/*.dist-info"):
        name, _, version = folder.stem.partition("-")
        yield canonicalize_name(name), version, folder


def create_layer(source: Path, layer: Path, plan: Path) -> None:
    remove(layer)
    (layer / "bin").mkdir(parents=True)
    (layer / ".gitignore").write_text("*\n")
    for name in ("pyvenv.cfg", "pip.conf", "etc", "share"):
        if (source / name).exists():
            copy_tree(source / name, layer / name, source, layer)
    if (source / "lib64").is_symlink():
        (layer / "lib64").symlink_to("lib")
    for site in site_folders(source):
        own = layer / site.relative_to(source)
        own.mkdir(parents=True)
        # A .pth file is read even by `python -I`, and by a child whose variables were cleared.
        (own / "redproof.pth").write_text(
            "import site, sys; sys.dont_write_bytecode = True; "
            f"sys._redproof_layer = {(str(plan), str(source))!a}; "
            f"sys.path.insert(0, {str(INJECT)!a}); site.addsitedir({str(site)!a})\n"
        )
    for program in (source / "bin").iterdir():
        if program.is_file():
            add_program(program, layer, source)


def add_program(program: Path, layer: Path, source: Path) -> None:
    target = layer / "bin" / program.name
    remove(target)
    if re.fullmatch(r"(python|pypy)[\d.]*t?", program.name):
        if program.resolve().parent == (source / "bin").resolve():  # made with --copies
            shutil.copy(program, target)
        else:
            target.symlink_to(program.resolve())
    elif program.stat().st_size > _MAX_SCRIPT_BYTES:
        target.symlink_to(program)
    else:
        text = program.read_bytes()
        if shebang := _SHEBANG.match(text):
            text = _shebang(layer / "bin/python") + text[shebang.end() :]
        elif b"\0" not in text:  # the activate scripts
            moves = dict.fromkeys(map(str, (source, source.resolve())), str(layer))
            text = os.fsencode(relocate(os.fsdecode(text), moves))
        target.write_bytes(text)
        shutil.copymode(program, target)


def _shebang(python: Path) -> bytes:
    """A `#!` line cannot hold a space, nor on older systems more than 127 bytes."""
    quoted = os.fsencode(shlex.quote(str(python)))
    if quoted == bytes(python) and len(quoted) < 125:
        return b"#!%s\n" % quoted
    return b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n" % quoted


def remove_programs(package: str, layer: Path, source: Path) -> None:
    for name, _, metadata in distributions(source):
        if name == package and (metadata / "RECORD").exists():
            for row in csv.reader((metadata / "RECORD").read_text(errors="replace").splitlines()):
                if row and row[0].startswith("../") and Path(row[0]).parent.name == "bin":
                    remove(layer / "bin" / Path(row[0]).name)
