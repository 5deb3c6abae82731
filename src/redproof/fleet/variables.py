"""Which of a worker's variables a repository's beat gets, and which secrets it must not tell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from redproof.errors import BadInput
from redproof.fleet.file import Fleet
from redproof.fleet.repositories import Repository
from redproof.forge.address import parse_remote
from redproof.forge.tokens import VARIABLES
from redproof.loop.variables import NETWORK, allowed_variables
from redproof.model.journal import CHAIN_VARIABLE
from redproof.redact import MASK

_TOOLS = (
    *NETWORK, CHAIN_VARIABLE, "REDPROOF_CACHE", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM", "GIT_SSL_CA*", "GIT_AUTHOR_*", "GIT_COMMITTER_*",
)  # fmt: skip
_SHORTEST_SECRET = 8  # a shorter one would be found inside ordinary words


@dataclass(frozen=True)
class Variables:
    fleet: Fleet
    environ: Mapping[str, str] = field(repr=False)

    def secrets(self) -> set[str]:
        return {self.environ.get(name, "").strip() for name in self.fleet.secret_variables} - {""}

    def common(self, more: tuple[str, ...] = ()) -> dict[str, str]:
        """Without any secret of the fleet's, under whatever name it is kept as well."""
        secrets, names = self.secrets(), self.fleet.secret_variables
        long = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        return {
            name: value
            for name, value in allowed_variables(self.environ, (*_TOOLS, *more)).items()
            if name not in names and not any(secret in value for secret in long)
        }

    def of(self, repository: Repository) -> dict[str, str]:
        variables = self.common(repository.env)
        if token := self.token(repository):
            variables |= {token_name(repository): token, **_git_credentials(repository)}
        return variables

    def token(self, repository: Repository) -> str | None:
        if (name := repository.token_variable) is None:
            return None
        token = self.environ.get(name, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise BadInput(
                f"{name} holds no token on this worker.", "Set it, and start the worker again."
            )
        return token

    def masked(self, value: Any) -> Any:
        """A value made of JSON's types. `redact` would miss a token in a variable of any name."""
        if isinstance(value, dict):
            return {name: self.masked(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        for secret in self.secrets() if isinstance(value, str) else ():
            if len(secret) >= _SHORTEST_SECRET:
                value = value.replace(secret, MASK).replace(quote(secret, safe=""), MASK)
        return value


def token_name(repository: Repository) -> str:
    """Inside a beat the token has its forge's usual name, which the rest of redproof guards."""
    return VARIABLES[repository.address.kind if repository.address else "github"][0]


def _git_credentials(repository: Repository) -> dict[str, str]:
    """git is told the token for one server only, and never writes it down."""
    remote = parse_remote(repository.url)
    if remote is None or not repository.url.startswith(("https://", "http://")):
        return {}
    answer = f'printf "username=x-access-token\\npassword=%s\\n" "${token_name(repository)}"'
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "credential.helper",
        "GIT_CONFIG_VALUE_0": "",  # forgets the machine's helpers, which might store it
        "GIT_CONFIG_KEY_1": f"credential.{remote.server}.helper",
        "GIT_CONFIG_VALUE_1": f'!f() {{ test "$1" != get || {answer}; }}; f',
    }
