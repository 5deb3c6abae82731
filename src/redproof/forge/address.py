"""Where a repository's API is, from its remote, the settings and the environment."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from redproof.config import SweepSettings
from redproof.errors import BadInput
from redproof.forge.base import ForgeKind

PUBLIC_APIS: dict[ForgeKind, str] = {
    "github": "https://api.github.com",
    "gitlab": "https://gitlab.com/api/v4",
}
API_PATHS: dict[ForgeKind, str] = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}
_PUBLIC_HOSTS: dict[str, ForgeKind] = {
    "github.com": "github",
    "www.github.com": "github",
    "ssh.github.com": "github",
    "gitlab.com": "gitlab",
    "altssh.gitlab.com": "gitlab",
}
_SERVER_VARIABLES: dict[ForgeKind, tuple[str, ...]] = {
    "github": ("GH_HOST",),
    "gitlab": ("GITLAB_HOST", "GITLAB_URL"),
    "gitea": ("GITEA_URL", "GITEA_SERVER_URL"),
}
_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/\\]{2,}):(?!//)(.+)")
_SEGMENT = re.compile(r"(?!\.+$)[\w.+-]+", re.ASCII)


@dataclass(frozen=True)
class Remote:
    host: str
    server: str  # scheme, host and port of its web pages, as far as the remote tells
    path: str


@dataclass(frozen=True)
class Address:
    kind: ForgeKind
    api_url: str
    repository: str


def parse_remote(url: str) -> Remote | None:
    """None for a folder, or anything else that is not a server."""
    if "://" not in url and (short := _SCP_LIKE.fullmatch(url)):
        url = f"ssh://{short[1]}/{short[2]}"
    try:
        parts = urlsplit(url)
        host = parts.hostname
    except ValueError:
        return None
    if not host or parts.scheme == "file":
        return None
    web = parts.scheme in ("http", "https")
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if web else f"https://{host}"
    return Remote(host, server, parts.path.strip("/").removesuffix(".git"))


def origin(url: str) -> tuple[str, str, int]:
    """What must be equal for two URLs to be the same server."""
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (80 if parts.scheme == "http" else 443)


def named_apis(environ: Mapping[str, str]) -> dict[ForgeKind, str]:
    """The APIs that the environment names. Only these, and the public ones, get its tokens."""
    named: dict[ForgeKind, str] = {}
    for kind, variables in _SERVER_VARIABLES.items():
        if name := next((name for name in variables if environ.get(name, "").strip()), None):
            server = environ[name].strip()
            named[kind] = _api(kind, _url(server if "://" in server else f"https://{server}", name))
    return named | _ci_apis(environ)


def _ci_apis(environ: Mapping[str, str]) -> dict[ForgeKind, str]:
    named: dict[ForgeKind, str] = {}
    if url := environ.get("GITHUB_API_URL", "").strip():
        url = _url(url, "GITHUB_API_URL")
        # Gitea's runner sets GitHub's variables.
        named["gitea" if url.endswith(API_PATHS["gitea"]) else "github"] = url
    if url := environ.get("CI_API_V4_URL", "").strip():
        named["gitlab"] = _url(url, "CI_API_V4_URL")
    return named


def locate(
    remote: Remote | None,
    settings: SweepSettings,
    repository: str | None,
    environ: Mapping[str, str],
) -> Address | None:
    named, in_ci = named_apis(environ), _ci_apis(environ)
    configured = _url(settings.api_url, "[sweep] api_url") if settings.api_url else None
    kind = (
        settings.forge
        or kind_of_api(configured)
        or kind_of_remote(remote, named)
        or next(iter(in_ci), None)
    )
    if kind is None and repository is not None:
        kind = next(iter(named), "github")
    if kind is None:
        return None
    api_url = in_ci.get(kind) or configured or _api_of_remote(kind, remote, named)
    if repository is None:
        variable = "CI_PROJECT_PATH" if kind == "gitlab" else "GITHUB_REPOSITORY"
        repository = environ.get(variable) or (remote and _path(kind, remote, api_url)) or None
    if repository is None:
        if settings.forge or configured:
            raise BadInput("The repository has no remote.", "Name it with --repo OWNER/NAME.")
        return None
    return Address(kind, api_url, _repository(kind, repository))


def kind_of_api(url: str | None) -> ForgeKind | None:
    if url is None:
        return None
    return next((kind for kind, path in API_PATHS.items() if url.endswith(path)), "github")


def kind_of_remote(remote: Remote | None, named: dict[ForgeKind, str]) -> ForgeKind | None:
    if remote is None:
        return None
    if remote.host in _PUBLIC_HOSTS:
        return _PUBLIC_HOSTS[remote.host]
    by_variable = (kind for kind, url in named.items() if origin(url)[1] == remote.host)
    by_name = (kind for kind in API_PATHS if kind in remote.host.split(".")[:-1])
    return next(by_variable, None) or next(by_name, None)


def _api_of_remote(kind: ForgeKind, remote: Remote | None, named: dict[ForgeKind, str]) -> str:
    if kind in named and (remote is None or remote.host not in _PUBLIC_HOSTS):
        return named[kind]
    if remote:
        return _api(kind, _url(remote.server, "The git remote"))
    if kind in PUBLIC_APIS:
        return PUBLIC_APIS[kind]
    raise BadInput("Nothing says where the Gitea server is.", "Set GITEA_URL.")


def _api(kind: ForgeKind, server: str) -> str:
    host = origin(server)[1]
    if _PUBLIC_HOSTS.get(host) == kind:
        return PUBLIC_APIS[kind]
    if kind == "github" and host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return server.removesuffix(API_PATHS[kind]) + API_PATHS[kind]


def _path(kind: ForgeKind, remote: Remote, api_url: str) -> str:
    """A server may live under a folder, which is no part of the repository's name."""
    if kind != "gitlab":
        return "/".join(remote.path.split("/")[-2:])
    folder = urlsplit(api_url).path.removesuffix(API_PATHS[kind]).strip("/")
    return remote.path.removeprefix(f"{folder}/")


def _repository(kind: ForgeKind, name: str) -> str:
    parts = name.split("/")
    nested = kind == "gitlab" and len(parts) > 2
    if (len(parts) != 2 and not nested) or not all(map(_SEGMENT.fullmatch, parts)):
        raise BadInput(f"{name[:100]!r} is not a repository's name.", "Give --repo OWNER/NAME.")
    return name


def _url(url: str, source: str) -> str:
    try:
        scheme, host, _ = origin(url)
    except ValueError:
        scheme = host = ""
    if scheme not in ("http", "https") or not host or re.search(r"[^!-~]|[@?#\\]", url):
        raise BadInput(
            f"{source} is not a plain http(s) address.",
            "Write it as https://HOST/PATH, without a password or a query.",
        )
    return url.rstrip("/")
