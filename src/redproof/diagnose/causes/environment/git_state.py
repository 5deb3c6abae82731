"""What a loop that calls git sees beside the commit: the user's own settings, and the tags."""

import hashlib
import os
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace

from redproof.diagnose.causes.environment.describe import Dependence, error_of
from redproof.diagnose.causes.environment.machine import Condition
from redproof.diagnose.causes.environment.variables import Setting, changed
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import SourceLine, Sources
from redproof.loop.world import World

MAX_TAGS = 3
_IDENTITY = {"user.name": "Test", "user.email": "test@example.invalid"}
_CALLS_GIT = re.compile(r"(?i)(?<![\w.])(git|pygit2|dulwich|simpleGit)\b")
_READS_TAGS = re.compile(
    r"\bgit\b.{0,40}\b(describe|tag)\b|setuptools.scm|hatch.vcs|versioneer|dunamai|pdm.backend"
)
# Without one of these a test might reach, or be refused by, something real.
_KEPT = re.compile(r"(safe|url|https?|credential|protocol|include|includeif|filter)\.|core\.ssh")
_NO_IDENTITY = re.compile(r"(?i)tell me who you are|identity unknown|empty ident|exit status 128")
_BRANCH = re.compile(r"\b(main|master)\b")


class GitSettings:
    """Those of the user and the system. The loop gets a copy, less some or with more."""

    def __init__(self, inquiry: Inquiry, sources: Sources) -> None:
        self._inquiry, self._git = inquiry, inquiry.experiments.workspace.git
        self._lines = sources.matching(_CALLS_GIT)
        self._pairs: list[tuple[str, str]] = []
        self._is_used = bool(self._lines or _CALLS_GIT.search(inquiry.red.command))
        for scope in ("--system", "--global") if self._is_used else ():
            if scope == "--system" and os.getenv("GIT_CONFIG_NOSYSTEM"):
                continue
            listed = self._git.attempt("config", scope, "--includes", "--list", "-z").stdout
            for entry in filter(None, os.fsdecode(listed).split("\0")):
                name, has_value, value = entry.partition("\n")
                if not name.startswith("include"):
                    self._pairs.append((name, value if has_value else "true"))

    @property
    def suspects(self) -> list[list[str]]:
        """In groups to leave out together. The identity goes apart, as any commit needs it."""
        names = [name for name in dict(self._pairs) if not _KEPT.match(name)]
        groups = ([n for n in names if (n in _IDENTITY) == side] for side in (False, True))
        return list(filter(None, groups))

    def without(self, names: Collection[str]) -> World:
        pairs = [pair for pair in self._pairs if pair[0] not in names]
        return changed(self._inquiry.red, *self._file_of(pairs))

    def dependence(self, name: str) -> Dependence:
        red = f"with `{name}` set in your own git settings"
        return self._on(name, red, "without it")

    def lacking(self) -> list[Condition]:
        """What a test may take for granted, because its author had set it."""
        text, known = self._inquiry.symptom.red.text[-200_000:], dict(self._pairs)
        wanted = []
        if _NO_IDENTITY.search(text) and not _IDENTITY.keys() <= known.keys():
            wanted.append(_IDENTITY)
        named = "\n".join([error_of(self._inquiry), *(line.text for line in self._lines)])
        branches = set(_BRANCH.findall(named)) - {known.get("init.defaultbranch", "master")}
        wanted += [{"init.defaultbranch": branch} for branch in sorted(branches)]
        found = []
        for more in wanted if self._is_used else ():
            words = " and ".join(f"`{name}={value}`" for name, value in more.items())
            dependence = self._on(min(more), "with your own git settings", f"with {words}")
            found.append(
                Condition(dependence, settings=self._file_of([*self._pairs, *more.items()]))
            )
        return found

    def _on(self, name: str, red: str, green: str) -> Dependence:
        advice = "Have the test point `GIT_CONFIG_GLOBAL` at settings of its own."
        return Dependence(f"git {name}", "git's settings", red, green, advice, self._lines)

    def _file_of(self, pairs: Sequence[tuple[str, str]]) -> tuple[Setting, ...]:
        digest = hashlib.sha256(repr(pairs).encode(errors="replace")).hexdigest()[:16]
        file = self._git.common_dir() / f"settings-{digest}"
        if not file.exists():
            file.touch()
            for name, value in pairs:
                self._git.run("config", "--file", str(file), "--add", "--", name, value)
        return Setting("GIT_CONFIG_GLOBAL", str(file)), Setting("GIT_CONFIG_NOSYSTEM", "1")


def nearest_tags(inquiry: Inquiry, sources: Sources) -> list[str]:
    """Those that `git describe` would choose, one after another."""
    workspace = inquiry.experiments.workspace
    if not (_READS_TAGS.search(inquiry.red.command) or _tag_readers(sources)):
        return []
    tags: list[str] = []
    while len(tags) < MAX_TAGS:
        others = (f"--exclude={tag}" for tag in tags)
        done = workspace.git.attempt("describe", "--tags", "--abbrev=0", *others, workspace.head)
        if done.returncode:
            break
        tags.append(os.fsdecode(done.stdout).strip())
    return tags


def without_tags(world: World, tags: Collection[str]) -> World:
    """A checkout's refs are its own, and are written anew for each run."""
    delete = shlex.join(["git", "tag", "--delete", "--", *sorted(tags)])
    return replace(world, wrappers=(*world.wrappers, f"{delete} >/dev/null &&"))


def on_tag(tag: str, sources: Sources) -> Dependence:
    return Dependence(
        f"tag {tag}",
        "a git tag",
        f"with the tag `{tag}`",
        "without it",
        f"Delete the tag `{tag}` if it is a stray, or have the code choose tags with `--match`.",
        _tag_readers(sources),
    )


def _tag_readers(sources: Sources) -> list[SourceLine]:
    """A script that the loop calls is not traced, so the whole tree is searched."""
    named = sources.naming(["describe", "tag", "setuptools_scm", "hatch-vcs", "versioneer"])
    anywhere = [x for x in named if _READS_TAGS.search(x.text) and not x.path.startswith(".")]
    return sources.matching(_READS_TAGS) or anywhere
