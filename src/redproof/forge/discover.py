"""Which forge a repository lives on, and the client for it."""

import os
from collections.abc import Mapping

from redproof.config import SweepSettings
from redproof.forge.address import Address, locate, parse_remote
from redproof.forge.base import Forge
from redproof.forge.tokens import find_token
from redproof.git.command import Git


def find_forge(
    git: Git | None,
    settings: SweepSettings,
    repository: str | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Forge | None:
    """None if there is no forge. Sends no request. `repository` is `--repo`."""
    address = find_address(git, settings, repository, environ)
    if address is None:
        return None
    from redproof.forge.table import CLIENTS

    return CLIENTS[address.kind](address, find_token(address, environ))


def find_address(
    git: Git | None,
    settings: SweepSettings,
    repository: str | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Address | None:
    remote = parse_remote(remote_url(git)) if git else None
    return locate(remote, settings, repository, environ)


def remote_url(git: Git) -> str:
    """The address of `origin`, or of the only remote; empty if there is neither."""
    names = git.text("remote").split()
    name = "origin" if "origin" in names else names[0] if len(names) == 1 else None
    return git.text("remote", "get-url", "--", name) if name else ""
