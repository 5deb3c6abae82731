"""Run the CI files that `init` writes, on this machine and on loopback."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from forge_support import zipped
from support import PYTHON

WHEEL = "tools/redproof-0-py3-none-any.whl"


def wheel():
    """One that installs the code under test with no download: it points at this environment."""
    info, packages = "redproof-0.dist-info", sysconfig.get_path("purelib")
    files = {
        "redproof.pth": f"import site; site.addsitedir({packages!r})\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: redproof\nVersion: 0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\nredproof = redproof.cli.main:main\n",
        f"{info}/RECORD": "",
    }
    return {WHEEL: zipped(files)}


def job_env(home, *, installs=False):
    """Unless it `installs`, its `python3 -m venv` hands out this redproof, and saves seconds."""
    (home / "bin").mkdir(parents=True, exist_ok=True)
    ready = """[ "$2" = venv ] && mkdir -p "$3/bin" && cd "$3/bin" &&
        ln -s "$HOME/bin/nothing" python && ln -s "$HOME/bin/launch" redproof && exit\n"""
    scripts = {
        "python3": f'{"" if installs else ready}exec {PYTHON} "$@"',
        "launch": f'exec {PYTHON} -P -m redproof "$@"',
        "nothing": "",
    }
    for name, text in scripts.items():
        (home / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (home / "bin" / name).chmod(0o755)
    return {
        **{name: value for name, value in os.environ.items() if name.startswith("GIT_")},
        "PATH": os.pathsep.join(
            [str(home / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
        ),
        "HOME": str(home),
        "PIP_NO_INDEX": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "ACT_DISABLE_VERSION_CHECK": "1",
    }


def _stand_ins(home, workflow, origin):
    """GitHub's own actions cannot be fetched, so each is played by a script."""
    scripts = {
        "checkout": f"{origin[0]} . && git remote set-url origin {origin[1]}",
        "upload-artifact": 'cp -r "${{ inputs.path }}" "$HOME/artifact"',
        "download-artifact": 'mv "$HOME/artifact" "${{ inputs.path }}"',
    }
    for uses, name in set(re.findall(r"(actions/([\w-]+)@\w+)", workflow.read_text())):
        step = {"shell": "bash", "run": scripts[name]}
        action = {"inputs": {"path": {}}, "runs": {"using": "composite", "steps": [step]}}
        (home / name).mkdir(exist_ok=True)
        (home / name / "action.yml").write_text(json.dumps(action))
        yield f"--local-repository={uses}={home / name}"
    yield "--no-skip-checkout"


def act(root, env, name, event, *, api_url, repository, workflow, secrets, origin=None):
    """`origin`: the start of a command that clones the project, and the address that it keeps."""
    server = "/".join(api_url.split("/")[:3])
    assert server.startswith("http://127.0.0.1:")
    payload = Path(env["HOME"], "event.json")
    payload.write_text(json.dumps(event))
    where = {
        "GITHUB_API_URL": api_url,
        "GITHUB_SERVER_URL": server,
        "GITHUB_REPOSITORY": repository,
    }
    options = (
        "-P ubuntu-latest=-self-hosted --no-cache-server --action-offline-mode "
        "--container-daemon-socket - --artifact-server-addr 127.0.0.1 "
        f"--cache-server-addr 127.0.0.1 --github-instance {server.removeprefix('http://')}"
    ).split()
    options += _stand_ins(Path(env["HOME"]), root / workflow, origin) if origin else []
    options += [f"--env={key}={value}" for key, value in where.items()]
    options += [
        f"--secret={key}={value}" for key, value in ({"GITHUB_TOKEN": "none"} | secrets).items()
    ]
    return subprocess.run(
        ["act", name, "--workflows", workflow, "--eventpath", payload, *options],
        cwd=root,
        env=env,
        input="",
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=600,
    )
