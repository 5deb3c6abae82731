"""The client for each kind of forge."""

from collections.abc import Callable

from redproof.forge.address import Address
from redproof.forge.base import Forge, ForgeKind
from redproof.forge.gitea import Gitea
from redproof.forge.github import GitHub
from redproof.forge.gitlab import GitLab
from redproof.forge.tokens import Token

CLIENTS: dict[ForgeKind, Callable[[Address, Token | None], Forge]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}
