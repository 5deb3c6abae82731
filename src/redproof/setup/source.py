"""Where a CI job gets redproof. Never by name: in a package index, that could be anyone's."""

import re
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from redproof.errors import BadInput
from redproof.serve.viewers import is_loopback

# It is written into YAML and expanded by a CI system, and none of these means anything to either.
_PLAIN = re.compile(r"[\w.:/@%#=+~&-]{1,500}", re.ASCII)
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_FORMS = (
    "Give --source git+https://HOST/OWNER/redproof@COMMIT, the https address of a wheel, "
    "or the path of a wheel inside this repository."
)


class _Vcs(msgspec.Struct):
    vcs: str
    commit_id: str


class _Archive(msgspec.Struct):
    hashes: dict[str, str] = {}


class _DirectUrl(msgspec.Struct):
    url: str
    vcs_info: _Vcs | None = None
    archive_info: _Archive | None = None
    subdirectory: str | None = None


def given_source(text: str, root: Path, cwd: Path) -> str:
    """As pip takes it. A refusal never repeats the text, which may hold a password."""
    source = _address(text) if "://" in text else _path(text, root, cwd)
    if not _PLAIN.fullmatch(source):
        raise BadInput("The source holds a space, a query or a character such as `$`.", _FORMS)
    return source


def recorded_source() -> str | None:
    """Where this copy was installed from, if a runner could get the same one there."""
    try:
        return source_from(metadata.distribution("redproof").read_text("direct_url.json") or "")
    except metadata.PackageNotFoundError:
        return None


def source_from(direct_url: str) -> str | None:
    try:
        found = msgspec.json.decode(direct_url, type=_DirectUrl)
        parts = urlsplit(found.url)
        if parts.scheme != "https" or is_loopback(parts.hostname or ""):
            return None
        url = (
            f"{found.vcs_info.vcs}+{found.url}@{found.vcs_info.commit_id}"
            if found.vcs_info
            else found.url
        )
        digest = found.archive_info and found.archive_info.hashes.get("sha256")
        marks = {"sha256": digest, "subdirectory": found.subdirectory}
        fragment = "&".join(f"{name}={value}" for name, value in marks.items() if value)
        return given_source(f"{url}#{fragment}".removesuffix("#"), Path(), Path())
    except (ValueError, msgspec.DecodeError, BadInput):
        return None


def _address(text: str) -> str:
    try:
        parts = urlsplit(text)
    except ValueError:
        raise BadInput("The source is not an address.", _FORMS) from None
    if parts.password or (parts.username and parts.scheme != "git+ssh"):
        raise BadInput(
            "The source holds credentials, and they would be committed.",
            "For a private copy, commit its wheel to this repository and give that path.",
        )
    if parts.scheme not in ("https", "git+https", "git+ssh") or not parts.hostname:
        raise BadInput("The source is not an https or git+ssh address.", _FORMS)
    is_repository = parts.scheme == "https" and not parts.path.endswith(_ARCHIVES)
    return f"git+{text}" if is_repository else text


def _path(text: str, root: Path, cwd: Path) -> str:
    path = (cwd / text).resolve()
    is_archive = path.is_file() and path.name.endswith(_ARCHIVES)
    if not text or not (is_archive or (path / "pyproject.toml").is_file()):
        raise BadInput("The source is not an address, a wheel or a project's folder.", _FORMS)
    if not path.is_relative_to(root.resolve()):
        raise BadInput("The source is on this machine only, where no runner can get it.", _FORMS)
    return f"./{path.relative_to(root.resolve()).as_posix()}"
