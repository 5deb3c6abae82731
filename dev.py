"""Set up a private environment in .venv, then run the demo, the tests or the linters in it.

    python3 dev.py demo [FOLDER]
    python3 dev.py test [PYTEST OPTIONS]
    python3 dev.py lint

Needs only Python 3.11 or later, and git.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# Where .ci/run puts the optional programs that some tests need.
TOOLS = [ROOT / ".tools" / "bin", ROOT / ".tools" / "node_modules" / ".bin"]
GITHUB_OPENAPI = ROOT / ".tools/node_modules/@octokit/openapi/generated/api.github.com.json"


def run(*command, cwd=ROOT):
    path = os.pathsep.join([*map(str, (PROGRAMS, *TOOLS)), os.environ.get("PATH", "")])
    variables = {"GITHUB_OPENAPI": str(GITHUB_OPENAPI), **os.environ, "PATH": path}
    program, *arguments = map(str, command)
    done = subprocess.run([PROGRAMS / program, *arguments], cwd=cwd, env=variables)
    if done.returncode:
        sys.exit(done.returncode)


def install(extras):
    inputs = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    marker = ENVIRONMENT / f"installed-{hashlib.sha256(inputs + extras.encode()).hexdigest()[:12]}"
    if marker.exists():
        return
    print(f"Installing redproof into {ENVIRONMENT}", file=sys.stderr, flush=True)
    if not (PROGRAMS / "pip").exists():
        try:
            venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        except (subprocess.CalledProcessError, SystemExit):
            sys.exit("Python's venv module cannot install pip. On Debian, install python3-venv.")
    run("python", "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", f".{extras}")
    # Where Python is told not to write bytecode, every process would compile redproof anew.
    run("python", "-m", "compileall", "-q", "src")
    marker.touch()


def main(task="", *arguments):
    if task not in ("demo", "test", "lint"):
        sys.exit(__doc__)
    install("" if task == "demo" else "[dev]")
    if task == "demo":
        run("redproof", "demo", *arguments, cwd=Path.cwd())
    elif task == "test":
        run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *arguments)
    else:
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        run("lint-imports")


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("redproof needs Python 3.11 or later.")
    main(*sys.argv[1:])
