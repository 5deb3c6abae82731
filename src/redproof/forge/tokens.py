"""Find the token for a server, and never one that is meant for another.

Settings and remotes come with a repository, so they can say where to look but cannot attract a
token: a variable's token goes to the server that the environment names, or else to the public one.
"""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

from redproof.errors import BadInput
from redproof.forge.address import PUBLIC_APIS, Address, named_apis, origin
from redproof.forge.base import ForgeKind

VARIABLES: dict[ForgeKind, tuple[str, ...]] = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
    "gitea": ("GITEA_TOKEN",),
}
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_SERVER_VARIABLE: dict[ForgeKind, str] = {
    "github": "GITHUB_API_URL",
    "gitlab": "GITLAB_HOST",
    "gitea": "GITEA_URL",
}


@dataclass(frozen=True)
class Token:
    secret: str = field(repr=False)
    source: str  # a variable's name, or `gh`
    of_the_job: bool = False  # the forge made it for one CI job


def find_token(address: Address, environ: Mapping[str, str]) -> Token | None:
    for name in _variables_for(address, environ):
        if secret := environ.get(name, "").strip():
            if not (secret.isascii() and secret.isprintable()):
                raise BadInput(f"{name} holds characters that no token has.", "Set it again.")
            return Token(secret, name, _is_of_the_job(address.kind, secret, environ))
    return _from_gh(address, environ) if address.kind == "github" else None


def how_to_give_token(address: Address) -> str:
    advice = f"Set {VARIABLES[address.kind][0]}"
    if address.api_url != PUBLIC_APIS.get(address.kind):
        advice += f", and {_SERVER_VARIABLE[address.kind]} to the server that it is for"
    return advice + (", or run `gh auth login`." if address.kind == "github" else ".")


def _variables_for(address: Address, environ: Mapping[str, str]) -> tuple[str, ...]:
    kind, server = address.kind, origin(address.api_url)
    home = named_apis(environ).get(kind) or PUBLIC_APIS.get(kind)
    if home is None or origin(home) != server:
        return ()
    by_github_url = environ.get("GITHUB_API_URL", "").strip().rstrip("/") == home
    if kind == "gitea" and by_github_url:
        own = environ.get("GITEA_URL") or environ.get("GITEA_SERVER_URL")
        elsewhere = own and origin(named_apis({"GITEA_URL": own})["gitea"]) != server
        return ("GITHUB_TOKEN",) if elsewhere else (*VARIABLES[kind], "GITHUB_TOKEN")
    if kind == "github" and home != PUBLIC_APIS[kind]:
        # Beside GH_HOST, `gh` keeps GITHUB_TOKEN for github.com, and so do we.
        return VARIABLES[kind] if by_github_url else _ENTERPRISE
    if kind == "github" and environ.get("GITHUB_API_URL", "").strip() and not by_github_url:
        return ()  # it names a Gitea, whose token this is
    return VARIABLES[kind]


def _is_of_the_job(kind: ForgeKind, secret: str, environ: Mapping[str, str]) -> bool:
    """An App's token looks like a job's, so the workflow says when it passes its own."""
    if said := environ.get("REDPROOF_JOB_TOKEN"):
        return said == "true"
    if kind == "github":
        return secret.startswith("ghs_") and environ.get("GITHUB_ACTIONS") == "true"
    return kind == "gitea" and environ.get("GITEA_ACTIONS") == "true"


def _from_gh(address: Address, environ: Mapping[str, str]) -> Token | None:
    scheme, host, port = origin(address.api_url)
    if (scheme, port) != ("https", 443):
        return None
    if host == "api.github.com" or host.endswith(".ghe.com"):
        host = host.removeprefix("api.")
    # Given these, `gh` would hand them out for any host that it is asked about.
    unbound = (*VARIABLES["github"], *_ENTERPRISE)
    try:
        done = subprocess.run(
            ["gh", "auth", "token", f"--hostname={host}"],
            env={name: value for name, value in environ.items() if name not in unbound},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    secret = done.stdout.decode("ascii", "ignore").strip()
    return Token(secret, "gh") if done.returncode == 0 and secret.isprintable() and secret else None
