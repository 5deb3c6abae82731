"""Live with the project's own client: npm, pnpm or Yarn."""

import re
import shlex
import shutil
from pathlib import Path

from redproof.ecosystems.node.package_json import manifest
from redproof.loop.project import Project
from redproof.loop.registry import setting
from redproof.loop.run_setup import RunSetup

_NODE_COMMAND = re.compile(r"\b(node|node_modules|np[mx]|pnp[mx]|yarn|bun|jest|vitest|mocha|tsc)\b")
_OTHER_COMMAND = re.compile(r"\b(pytest|python[\d.]*|mypy|ruff|cargo|go (test|vet|build)|mvn)\b")
_MARKS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml", "node_modules/.modules.yaml"),
    "yarn": ("yarn.lock", ".yarnrc.yml", "node_modules/.yarn-integrity"),
}
_ALLOWED_BUILDS = re.compile(
    r"""(?:onlyBuiltDependencies|allowBuilds)"?: *(\[[^\]]*|\{[^}]*|(?:\n[ #-].*)*)"""
)
# Yarn's own default is another name for npm's, so it is no choice of the user's.
_CHOSEN_REGISTRY = re.compile(r"https?://(?![\w.]*\byarnpkg\.)\S+")
# It installs for real, since that may be what fails. Then our modules take the new ones' place.
_WRAPPER = """#!/bin/sh
installs={bare}
for word; do
  case $word in ci | i | install | clean-install) installs=1 ;; -*) ;; *) installs=; break ;; esac
done
case $(pwd -P) in {homes}) ;; *) installs= ;; esac
[ -n "$installs" ] || exec {client} "$@"
{hide}
{client} "$@"
code=$?
{restore}
exit $code
"""


def calls_node(project: Project) -> bool:
    return bool(_NODE_COMMAND.search(project.shell_lines))


def may_need_node(project: Project) -> bool:
    """Providing a front end's modules would only slow down the tests of its back end."""
    return calls_node(project) or not _OTHER_COMMAND.search(project.shell_lines)


def client_of(project: Project) -> str:
    """npm, pnpm or yarn. With no lock file in git, what an install left behind still tells."""
    for folder in (project.cwd, project.root):
        for client, marks in _MARKS.items():
            if any((folder / mark).exists() for mark in marks):
                return client
        if (chosen := str(manifest(folder).get("packageManager")).split("@")[0]) in _MARKS:
            return chosen
    return "npm"


def settings_file(project: Project) -> Path:
    """With --prefix, npm looks for it there. It may hold a token, so it is linked to."""
    return project.root / (project.nearest(".npmrc") or ".npmrc")


def registry_options(project: Project, name: str) -> list[str]:
    """npm does not read Yarn's settings, and another registry's package of that name may be any."""
    if not project.nearest("yarn.lock", ".yarnrc.yml", ".yarnrc"):
        return []
    scope = name.partition("/")[0] if name.startswith("@") else ""
    if not setting(["yarn", "--version"], project).startswith("1."):
        keys = [f'npmScopes["{scope[1:]}"].npmRegistryServer', "npmRegistryServer"]
    else:
        keys = [f"{scope}:registry", "registry"]
    for key in keys if scope else keys[1:]:
        if address := _CHOSEN_REGISTRY.match(setting(["yarn", "config", "get", key], project)):
            return [f"--{scope}:registry={address[0]}" if scope else f"--registry={address[0]}"]
    return []


def script_options(project: Project, name: str) -> list[str]:
    """A package's install scripts stay off where the project's client would not run them."""
    paths = map(project.nearest, ("package.json", "pnpm-workspace.yaml", ".yarnrc.yml"))
    text = "\n".join(project.read(project.files, {"package.json", *filter(None, paths)}).values())
    if re.search(r"^enableScripts: *false", text, re.MULTILINE):
        return ["--ignore-scripts"]
    allowed = " ".join(_ALLOWED_BUILDS.findall(text))
    if not project.nearest("pnpm-lock.yaml") or name in re.findall(r"[\w@./-]+", allowed):
        return []
    off = allowed or re.match(r"\d\d+\.", setting(["pnpm", "--version"], project))  # since pnpm 10
    return ["--ignore-scripts"] if off else []


def keep_through_installs(setup: RunSetup, folders: list[Path]) -> None:
    """A loop such as `npm ci && npm test` would otherwise take the swapped versions out again."""
    wrappers = setup.folder / "clients"
    wrappers.mkdir()
    moves = [
        (shlex.quote(str(folder)), shlex.quote(str(wrappers / f"modules-{at}")))
        for at, folder in enumerate(folders)
    ]
    for name in ("npm", "pnpm", "yarn"):
        if client := shutil.which(name, path=setup.env.get("PATH")):
            script = _WRAPPER.format(
                bare="1" if name == "yarn" else "",
                homes=" | ".join(shlex.quote(str(folder.parent)) for folder in folders),
                client=shlex.quote(client),
                hide="\n".join(f"[ -d {ours} ] && mv {ours} {aside}" for ours, aside in moves),
                restore="\n".join(
                    f"[ -d {aside} ] && rm -rf {ours} && mv {aside} {ours}" for ours, aside in moves
                ),
            )
            (wrappers / name).write_text(script, errors="surrogateescape")
            (wrappers / name).chmod(0o755)
    setup.prepend_path(wrappers)
