"""What redproof may never touch: production hosts, databases and branches, money, and itself."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING

from redproof.config import FenceSettings, committed_settings, load_settings
from redproof.errors import BadInput, Denied
from redproof.git.command import Git
from redproof.shell import MAX_NESTING, TooDeep, commands, push_targets
from redproof.text import decode, one_line

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

QUARANTINE_FILE = ".harness/quarantine.json"
OWN_FILES = (
    "redproof.toml",
    QUARANTINE_FILE,
    ".harness/journal*",
    ".harness/hooks/",
    ".harness/skills/",
    ".claude/settings*.json",
    ".claude/hooks/",
    ".claude/skills/",
    ".git/",
)

# `tests/orders/` and `orders.py` do not name a database called orders; `orders.db` may.
_NOT_A_PATH = r"(?![\w/-]|\.(py|[cm]?[jt]sx?|go|rs|java|test|spec)\b)"
SELECTS_TESTS = {"-k", "-t", "-run", "--grep", "--filter"}

# For each setting: what makes an entry idle, and how to write one.
_MISTAKES = {
    "hosts": (
        r"[\s,;|\\^$(){}\"']|^[^/]*(\?|[^@/]\[|\.\.)|^\.\*|^[\d.]+/\d+$",
        'Give each host a string of its own, with * for any part: ["db.example.com", "10.0.*"].',
    ),
    "databases": (
        r"[\s,;|\\^?%(){}\[\"']",
        'Give each database a string of its own, with * for any part: ["orders", "live_*"].',
    ),
    "branches": (
        r"[\s,;|\\^~:]|^(refs/remotes|origin)/|^/|/$|\.\.",
        'Give each branch a string of its own, as the remote names it: ["main", "release/*"].',
    ),
    "spending": (
        r"[,;](\s|$)|^\S*,|&&|\||[\"']|^\w+=",
        'Give each command a string of its own, without quotes: ["terraform apply", "stripe"].',
    ),
    "self_modification": (
        r",\s|\w\\\w|^[#~]|(^|/)\.\.(/|$)|^[A-Za-z]:[/\\]|\{.*,.*\}",
        'Write each path from the top of the repository, as in .gitignore: ["tools/hooks/"].',
    ),
}


@dataclass(frozen=True)
class Fence:
    hosts: tuple[str, ...] = ()
    databases: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    spending: tuple[str, ...] = ()
    # One list of globs for each source of settings, so that `!` in one cannot undo another.
    self_modification: tuple[tuple[str, ...], ...] = (OWN_FILES,)
    checked_out: tuple[str, ...] = ()  # the current branch and its upstream: a bare push's targets

    @classmethod
    def load(cls, git: Git, base_revision: str) -> "Fence":
        """The base commit's fence, which uncommitted settings can tighten but never loosen."""
        sources = [committed_settings(git, base_revision).fence, load_settings(git.root).fence]
        return cls.of(git, sources)

    @classmethod
    def of(cls, git: Git | None, sources: Sequence[FenceSettings]) -> "Fence":
        """All that any of `sources` fences."""
        for source in sources:
            _refuse_idle_entries(source)
        default = default_branches(git) if git else ("main", "master")
        return cls(
            hosts=_union(map(_host, source.hosts) for source in sources),
            databases=_union(source.databases for source in sources),
            branches=_union(default if s.branches is None else s.branches for s in sources),
            spending=_union(source.spending for source in sources),
            self_modification=tuple(_own_files(source) for source in sources),
            checked_out=current_branches(git) if git else (),
        )

    def protects(self, path: str) -> bool:
        """Whether a path, relative to the repository's root, is on the self-modification list."""
        # Case is folded because macOS and Windows open the same file under either spelling.
        name = path.replace("\\", "/").removeprefix("./").lower()
        return any(
            _spec(globs).match_file(name)
            for globs in self.self_modification
            if any(_could_match(glob, name) for glob in globs)
        )

    def mentions(self, text: str) -> list[str]:
        """The fenced hosts and databases that `text` names, as in "host db.example.com"."""
        # A subdomain of a fenced host is fenced; a longer domain that starts with it is not.
        return [
            *(f"host {name}" for name in self.hosts if _names(text, name, r"(?![\w-]|\.\w)")),
            *(f"database {name}" for name in self.databases if _names(text, name, _NOT_A_PATH)),
        ]

    def deny_command(self, shell_line: str) -> str | None:
        """Why a shell line may not run, or None if it may."""
        if named := self.mentions(shell_line):
            return f"it names the fenced {named[0]}"
        try:
            found = commands(shell_line)
        except TooDeep:
            return f"it nests commands more than {MAX_NESTING} deep, so it cannot be checked"
        current = list(self.checked_out)
        for words in found:
            if named := self.mentions(" ".join(words)):
                return f"it names the fenced {named[0]}"
            if spent := self.spends(words):
                return f"it spends money ({spent})"
            for target in push_targets(words, current):
                if branch := self.fenced_branch(target):
                    return f"it pushes to the fenced branch {branch}"
        return None

    def require_allowed(self, shell_lines: Iterable[str]) -> None:
        for line in shell_lines:
            if reason := self.deny_command(line):
                from redproof.redact import (
                    redact,  # slow to load, and the fence hook has no use for it
                )

                said = f"`{one_line(redact(line))}` was not run: {reason}."
                raise Denied(said, "The fence is final.")

    def spends(self, words: Sequence[str]) -> str | None:
        """The spending rule that one command's words meet."""
        return next((rule for rule in self.spending if _runs(words, rule)), None)

    def fenced_branch(self, target: str) -> str | None:
        for branch in (name.removeprefix("refs/heads/") for name in self.branches):
            if fnmatchcase(target, branch) or fnmatchcase(branch, target):
                return branch
        return None


def changes_embedded_settings(old: bytes | None, new: bytes | None) -> bool:
    """Whether two versions of a pyproject.toml differ in `[tool.redproof]`."""

    def table(source: bytes | None) -> object:
        text = decode(source or b"")
        try:
            return tomllib.loads(text).get("tool", {}).get("redproof")
        except (tomllib.TOMLDecodeError, AttributeError):
            return text if "redproof" in text else None

    return table(old) != table(new)


def _refuse_idle_entries(settings: FenceSettings) -> None:
    """An entry that can match nothing would leave open what its author believes to be fenced."""
    for setting, (mistake, advice) in _MISTAKES.items():
        for entry in getattr(settings, setting) or ():
            is_empty = not (_host(entry) if setting == "hosts" else entry.strip())
            if is_empty or re.search(mistake, entry.strip()) or _is_disguised(entry):
                raise BadInput(
                    f"fence.{setting} has an entry that can match nothing: {entry!a}.",
                    f"{advice} The committed settings count too, so commit the correction.",
                )


def _is_disguised(entry: str) -> bool:
    """Pasting from a page brings invisible characters, and quotes that look right."""
    return not entry.strip().isprintable() or not set(entry).isdisjoint("\u2018\u2019\u201c\u201d")


def _could_match(glob: str, name: str) -> bool:
    """False only if it cannot, which spares the fence hook a third of its time on most edits."""
    plain = re.split(r"[\[\\]", glob.lower())[0]
    return all(piece in name for piece in re.split(r"[*?/\s]", plain))


@cache
def _spec(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # slow to load, and most commands write no file

    return GitIgnoreSpec.from_lines(glob.lower() for glob in globs)


def _names(text: str, name: str, end: str) -> bool:
    pattern = re.escape(name).replace(r"\*", r"[\w.-]{0,253}")
    # Clients take a value glued to its option: `psql -hdb.example.com -dorders`.
    start = r"(?:(?<![\w-])|(?<=\s-[hdD]))"
    return re.search(start + pattern + end, text, re.IGNORECASE) is not None


def _runs(words: Sequence[str], rule: str) -> bool:
    """Whether the rule's program is run with the rule's other words, in their order."""
    program, *arguments = rule.split()
    for place, word in enumerate(words):
        folder, _, name = word.rpartition("/")
        if word == program or fnmatchcase(name, program.rpartition("/")[2]):
            is_data = folder not in ("", ".") and not folder.endswith(("bin", "scripts"))
            if (place and word != program and is_data) or words[place - 1] in SELECTS_TESTS:
                continue
            rest = iter(words[place + 1 :])
            if all(any(_is_word(given, wanted) for given in rest) for wanted in arguments):
                return True
    return False


def _is_word(given: str, wanted: str) -> bool:
    return fnmatchcase(given, wanted) or given.startswith(f"{wanted}=")


def _host(entry: str) -> str:
    """People also write a host as a URL, or with its port."""
    host = entry.strip().rpartition("://")[2].partition("/")[0].rpartition("@")[2]
    is_local = host.startswith(("localhost:", "127.", "["))
    return host if is_local or host.count(":") > 1 else host.partition(":")[0].strip(".")


def _union(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for names in lists for name in names if name.strip()))


def _own_files(settings: FenceSettings) -> tuple[str, ...]:
    if settings.self_modification is None:
        return OWN_FILES
    globs = tuple(glob.removeprefix("./") for glob in settings.self_modification)
    try:
        _spec(globs)
    except ValueError as error:
        raise BadInput(
            f"fence.self_modification has a bad pattern: {error}.", "Write it as in .gitignore."
        ) from None
    return (*globs, QUARANTINE_FILE)  # an entry is a person's decision, whatever else is listed


def default_branches(git: Git) -> tuple[str, ...]:
    refs = git.text("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
    pairs = [line.split(" ") for line in refs.splitlines()]
    declared = [target.split("/", 3)[-1] for name, target in pairs if name.endswith("/HEAD")]
    if any(declared):
        return _union([declared])
    present = {re.sub(r"^refs/(heads|remotes/[^/]+)/", "", name) for name, _ in pairs}
    usual = tuple(name for name in ("main", "master", "trunk") if name in present)
    # A CI checkout may hold none of them, and the remote still has one.
    return usual or ("main", "master", *current_branches(git)[:1])


def current_branches(git: Git) -> tuple[str, ...]:
    branch = git.attempt("symbolic-ref", "--quiet", "--short", "HEAD").stdout.decode().strip()
    if git.attempt("config", "push.default").stdout.strip() not in (b"upstream", b"tracking"):
        return _union([[branch]])
    upstream = git.attempt("config", f"branch.{branch}.merge").stdout.decode().strip()
    return _union([[branch, upstream.removeprefix("refs/heads/")]])
