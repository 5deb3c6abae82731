"""pip and uv, each told where the user has the other look for packages."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from string import Template

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from redproof.ecosystems.python.requirements import index_settings
from redproof.loop.project import Interpreter, Project
from redproof.loop.registry import setting

# Each of pip's settings, with uv's variable for it and what separates its values there.
_FOR_UV = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
}
_PIP_SECTIONS = ("global", "install", ":env:")  # the last has the last word


def uv() -> str:
    """Our own, which the user need not have."""
    return find_uv_bin()


def pip_for(python: Interpreter | None) -> list[str]:
    """pip, acting for that interpreter, from wherever there is one."""
    if python and "pip" in python.packages:
        return [python.executable, "-m", "pip"]
    for host in (python.base_executable if python else None, sys.executable):
        if host and list(Path(host).parent.parent.glob("lib/python3*/*-packages/pip")):
            return [host, "-m", "pip", *(["--python", python.executable] if python else [])]
    return []


def uses_uv(project: Project) -> bool:
    return bool(project.nearest("uv.lock") or re.search(r"\buv +run\b", project.command))


def index_for(project: Project) -> tuple[list[str], dict[str, str]]:
    """uv's options, and variables for both. Another index's package of a name may be anything."""
    if uses_uv(project):
        return translated("", {})
    pip, files = pip_for(project.interpreter), project.read(project.files, project.manifests)
    own = {
        key: [Template(value).safe_substitute(project.environ) for value in values]
        for key, values in index_settings(files).items()
    }
    return translated(setting([*pip, "config", "list"], project) if pip else "", own)


def translated(pip_config: str, own: Mapping[str, list[str]]) -> tuple[list[str], dict[str, str]]:
    """An address may hold a password, so it goes into a variable and on no command line."""
    settings = {
        key: value.replace("\\n", " ").split()
        for section in _PIP_SECTIONS
        for key, value in re.findall(rf"^{section}\.([\w-]+)='(.*)'$", pip_config, re.MULTILINE)
    }
    variables = {"UV_HTTP_RETRIES": "1"}
    for key, values in own.items():
        settings[key] = values if key == "index-url" else [*settings.get(key, ()), *values]
        variables[f"PIP_{key.upper().replace('-', '_')}"] = " ".join(settings[key])
    for key, (name, separator) in _FOR_UV.items():
        if settings.get(key):
            variables[name] = separator.join(settings[key])
    if "UV_EXTRA_INDEX_URL" in variables:
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # pip looks at all of its indexes
    no_index = "".join(settings.get("no-index", ())).lower() in ("1", "true", "yes", "on")
    return ["--no-index"] * no_index, variables


def uv_index_for_pip(project: Project, name: str) -> list[str]:
    """Only pip can list versions, and it does not read uv's settings."""
    if not uses_uv(project):
        return []
    path = project.nearest("uv.lock") or ""
    lock = project.read(project.files, [path]).get(path, "")
    entry = rf'name = "{re.escape(canonicalize_name(name))}"\s+version = .*\s+'
    if locked := re.search(entry + r'source = \{ registry = "(.+?)"', lock):
        if "://" not in locked[1]:
            return ["--no-index", "--find-links", str((project.root / path).parent / locked[1])]
        if "pypi" in locked[1].partition("://")[2].split(".")[:1]:
            return []  # the default, for which pip may have a mirror
        return ["--index-url", locked[1]]
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    return ["--index-url", index] if index else []
