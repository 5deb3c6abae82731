"""The environment variables that locate tools, and those that untrusted code may see."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from redproof.ecosystems.table import gathered
from redproof.redact import redact_fields

HARMLESS = (
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*",
    "CI", "NO_COLOR", "FORCE_COLOR", "COLUMNS", "LINES", "SOURCE_DATE_EPOCH", "XDG_*_HOME",
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "LD_LIBRARY_PATH", "DYLD_*", "PKG_CONFIG_PATH",
    "ASDF_*", "MISE_DATA_DIR", *gathered("variables"), *gathered("root_variables"),
)  # fmt: skip
NETWORK = (
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
    "SSL_CERT_*", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
)  # fmt: skip
# Such a variable locates a tool, which stays where it is if the checkout lacks it.
TOOL_VARIABLE = re.compile(r"(HOME|PREFIX|CACHE|CACHE_DIR|ROOT|TMPDIR)$")
_FORGE_TOKEN = re.compile(r"(GITHUB|GH|GITLAB|GITEA|FORGEJO|CI_JOB|ACTIONS)_\w*(TOKEN|PAT|JWT)\w*")
_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)")


def tool_paths(env: Mapping[str, str]) -> list[Path]:
    """Where the variables say that programs and their caches are."""
    values = [value for name, value in env.items() if TOOL_VARIABLE.search(name)]
    return [Path(each) for each in (*env.get("PATH", "").split(os.pathsep), *values) if each]


def without_forge_tokens(env: Mapping[str, str]) -> dict[str, str]:
    """Nor any variable that holds one, such as a clone's address or a header for git."""
    tokens = {value for name, value in env.items() if _FORGE_TOKEN.fullmatch(name) and value}
    gone = {
        name
        for name, value in env.items()
        if value in tokens or any(len(token) >= 8 and token in value for token in tokens)
    }
    settings = set(filter(_GIT_SETTING.fullmatch, env))
    # git refuses to start with only some of these.
    if gone & settings or any(env[name].lower().endswith(".extraheader") for name in settings):
        gone |= settings
    return {name: value for name, value in env.items() if name not in gone}


def allowed_variables(env: Mapping[str, str], extra: Iterable[str]) -> dict[str, str]:
    """Those that are harmless or match `extra`. No setting lets a forge's token through."""
    extra = tuple(extra)

    def is_allowed(name: str, value: str) -> bool:
        if any(fnmatchcase(name, pattern) for pattern in extra):
            return True
        is_usual = any(fnmatchcase(name, pattern) for pattern in HARMLESS)
        return is_usual and (name.endswith(("PATH", "HOME")) or redact_fields(value, name) == value)

    return {k: v for k, v in without_forge_tokens(env).items() if is_allowed(k, v)}
