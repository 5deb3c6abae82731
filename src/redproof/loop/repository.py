"""A private repository that borrows the user's objects and never writes to their `.git`."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from redproof.errors import BadInput
from redproof.git.command import Git

# These decide which bytes a blob becomes on disk.
_CONVERSION_SETTINGS = r"^(core\.(autocrlf|eol|symlinks|attributesfile)|filter\..*)$"
_OWN_SETTINGS = """
[core]
    sparseCheckout = false
    splitIndex = false
    fsmonitor = false
    safecrlf = false
    ignoreStat = false
[user]
    name = redproof
    email = redproof@localhost
[commit]
    gpgSign = false
[submodule]
    recurse = false
[lfs]
    skipDownloadErrors = true
[gc]
    auto = 0
[maintenance]
    auto = false
"""


def require_history(git: Git) -> None:
    """Refuse a clone whose past cannot be searched."""
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        raise BadInput(
            "This is a shallow clone, so its oldest commit would seem to have added everything.",
            "Run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`.",
        )
    if git.succeeds("config", "--get-regexp", r"^remote\..*\.promisor$"):
        objects = git.run("rev-list", "--objects", "--missing=print", "--no-object-names", "HEAD")
        if b"?" in objects:
            raise BadInput(
                "This is a partial clone, and lacks the files of earlier commits.",
                "Run `git fetch --refetch --no-filter`.",
            )


def create_private(user: Git, folder: Path, head: str) -> Git:
    folder.mkdir()
    git, dot_git = Git(folder), folder / ".git"
    object_format = "sha1" if len(head) == 40 else "sha256"
    files = {"GIT_DEFAULT_REF_FORMAT": "files"}  # we write its refs ourselves
    git.run("init", "--quiet", "--template=", f"--object-format={object_format}", env=files)
    with (dot_git / "config").open("a") as config:
        config.write(_OWN_SETTINGS)
    settings = user.attempt("config", "-z", "--get-regexp", _CONVERSION_SETTINGS).stdout
    for setting in filter(None, os.fsdecode(settings).split("\0")):
        name, has_value, value = setting.partition("\n")
        git.run("config", name, value if has_value else "true")
    common = user.common_dir()
    for git_dir in (common, *_submodule_stores(common / "modules")):
        borrow_objects(git, git_dir)
    (dot_git / "info").mkdir(exist_ok=True)
    for name in ("shallow", "info/attributes", "info/exclude"):
        if (common / name).is_file():
            shutil.copyfile(common / name, dot_git / name)
    (dot_git / "packed-refs").write_bytes(list_refs(user))
    (dot_git / "HEAD").write_text(f"{head}\n")
    return git


def _submodule_stores(folder: Path) -> Iterator[Path]:
    """These outlive a submodule's removal, so older commits can still be checked out."""
    for child in folder.iterdir() if folder.is_dir() else ():
        if (child / "HEAD").is_file():
            yield child
            yield from _submodule_stores(child / "modules")
        else:
            yield from _submodule_stores(child)


def borrow_objects(private: Git, git_dir: Path) -> None:
    with (private.root / ".git/objects/info/alternates").open("ab") as alternates:
        alternates.write(os.fsencode(git_dir / "objects") + b"\n")


def list_refs(git: Git) -> bytes:
    """Branches and tags, as a `packed-refs` file."""
    kinds = ("refs/heads", "refs/remotes", "refs/tags")
    return git.run("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
