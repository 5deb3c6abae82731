"""What the user's tree has beyond the contents of its files, for a checkout to have too."""

import json
import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from redproof.git.command import Git
from redproof.git.trees import Entry, list_tree


@dataclass(frozen=True)
class Unstaged:
    staged: Entry | None  # None: the file is untracked
    committed: Entry | None


@dataclass(frozen=True)
class Likeness:
    head: str = ""
    branch: str | None = None  # as a ref
    remotes: str = ""  # as in git's settings
    unstaged: Mapping[str, Unstaged] = field(default_factory=dict)
    # Permissions other than git would give, each with the mode that git has for that file.
    modes: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    absent: tuple[str, ...] = ()  # the files and folders that a sparse checkout leaves out


def likeness_of(
    user: Git, private: Git, head: str, tree: str, files: Mapping[str, Entry]
) -> Likeness:
    """`tree` is the red state, and `files` are its files."""
    branch = os.fsdecode(user.attempt("symbolic-ref", "--quiet", "HEAD").stdout).strip()
    is_current = user.find_commit("HEAD") == head
    return Likeness(
        head=head,
        branch=branch or None,
        remotes=_remotes(user),
        unstaged=_unstaged(user, private, head, tree) if is_current else {},
        modes=_modes(user, private, files),
        absent=_absent(user),
    )


def _remotes(user: Git) -> str:
    """They can be named and fetched from, but hold no password and take no push."""
    wanted = r"^(remote\..*\.(url|fetch)|branch\..*\.(remote|merge))$"
    found = os.fsdecode(user.attempt("config", "-z", "--local", "--get-regexp", wanted).stdout)
    text = ""
    for setting in filter(None, found.split("\0")):
        name, _, value = setting.partition("\n")
        section, _, rest = name.partition(".")
        which, _, key = rest.rpartition(".")
        value = re.sub(r"^(https?://)[^/]*@", r"\1", value)
        text += f"[{section} {_quoted(which)}]\n    {key} = {_quoted(value)}\n"
        text += f"    pushurl = {os.devnull}\n" if key == "url" else ""
    return text


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unstaged(user: Git, private: Git, head: str, tree: str) -> dict[str, Unstaged]:
    objects = {"GIT_OBJECT_DIRECTORY": str(private.root / ".git/objects")}
    options = ("--cached", "-z", "--no-renames", "--diff-filter=u", "--ignore-submodules=all")
    fields = user.text("diff-index", *options, tree, env=objects).split("\0")[:-1]
    committed = list_tree(private, head) if fields else {}
    found = {}
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, oid, _ = header.split()
        found[path] = Unstaged(Entry(mode, oid) if int(mode) else None, committed.get(path))
    return found


def _modes(user: Git, private: Git, files: Mapping[str, Entry]) -> dict[str, tuple[str, int]]:
    allowed = stat.S_IMODE((private.root / ".git").stat().st_mode)  # what the umask leaves
    usual = {"100644": 0o666 & allowed, "100755": 0o777 & allowed}
    found, root = {}, str(user.root)
    for path, entry in files.items():
        try:
            mode = os.lstat(f"{root}/{path}").st_mode
        except OSError:
            continue
        if stat.S_ISREG(mode) and usual.get(entry.mode, mode & 0o777) != mode & 0o777:
            found[path] = entry.mode, mode & 0o777 | stat.S_IRUSR
    return found


def _absent(user: Git) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for line in user.fields("ls-files", "-t", "-z"):
        if line.startswith("S"):
            path = PurePosixPath(line[2:])
            top_down = map(str, (*reversed(path.parents), path))
            missing = (p for p in top_down if p in found or not os.path.lexists(user.root / p))
            found |= dict.fromkeys(filter(None, [next(missing, None)]))
    return tuple(found)
