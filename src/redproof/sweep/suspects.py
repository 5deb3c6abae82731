"""Which commits between the last green and the first red are likeliest. Nothing is run."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from msgspec.structs import replace

from redproof.code.paths import is_documentation, is_test
from redproof.ecosystems.table import gathered, named
from redproof.git.command import Git
from redproof.git.trees import list_tree
from redproof.model.sweep import Blame, Entry, Watch
from redproof.sweep.readings import storable
from redproof.text import count, decode

MAX_COMMITS, MAX_NAMED, MAX_READ = 200, 3, 5

_PACKAGING = named((*gathered("manifests"), *gathered("locks")))
_NAMED_BY_FOLDER = ("__init__", "index", "mod", "lib", "main")

Clue = tuple[Callable[[str], bool], str]  # a test of a changed file, and what it then is


@dataclass(frozen=True)
class _Commit:
    id: str
    subject: str
    files: list[str]


def with_suspects(git: Git, watch: Watch, entry: Entry) -> Entry:
    since, red = entry.since, entry.first_red
    if not since or not red:
        return entry
    if since == red:
        lead = (
            "the changed packages" if entry.dependencies else "dependencies, services or the date"
        )
        return replace(entry, suspect=f"No commit: {red[:10]} passed before. Look at {lead}.")
    if not (commits := _commits(git, since, red)):
        title = next((run.title for run in watch.runs.values() if run.commit == red), "")
        said = f"or another commit after {since[:10]}; this clone does not have them"
        return replace(
            entry, suspect=f"{_named(Blame(commit=red, subject=title))}, {said}. Not proven."
        )
    workflows = {run.path for run in watch.runs.values() if run.workflow in entry.workflows}
    for matches, what in _clues(git, entry, workflows):
        touching = [
            (each, path) for each in commits if (path := next(filter(matches, each.files), ""))
        ]
        if touching:
            blamed = tuple(_blame(git, each, path) for each, path in touching[:MAX_NAMED])
            said = _sentence(blamed, len(touching), len(commits), since, what)
            return replace(entry, suspect=said, suspects=blamed)
    changes = "Only documents changed" if any(each.files for each in commits) else "No file changed"
    said = f"{changes} in the {count(len(commits), 'commit')} since {since[:10]}"
    return replace(
        entry, suspect=f"No likely commit. {said}. Look at dependencies, services or the date."
    )


def _clues(git: Git, entry: Entry, workflows: set[str]) -> list[Clue]:
    """Strongest first."""
    error = "\n".join((*entry.excerpt, entry.summary))
    subjects = {_subject(path) for path in entry.paths}
    words = _words_of_tests(git, entry)
    is_about_setup = entry.kind in ("dependency", "config") or bool(entry.dependencies)

    def is_in_error(path: str) -> bool:
        name = re.escape(PurePosixPath(path).name)
        by_path = any(f"/{path}".endswith(f"/{each}") for each in entry.paths)
        return by_path or (not entry.paths and bool(re.search(rf"(?<![\w.-]){name}\b", error)))

    def is_setup(path: str) -> bool:
        return bool(_PACKAGING.search(path)) or any(
            path.endswith(each) for each in workflows if each
        )

    def is_code(path: str) -> bool:
        return path.endswith(gathered("suffixes")) and not is_test(path)

    def is_tested(path: str) -> bool:
        return is_code(path) and (_subject(path) in subjects or PurePosixPath(path).name in error)

    return [
        (lambda path: is_in_error(path) or is_tested(path), "the failing file or what it tests"),
        (lambda path: is_about_setup and is_setup(path), "the dependencies or the workflow"),
        (
            lambda path: is_code(path) and _subject(path) in words,
            "code that the failing test names",
        ),
        (lambda path: is_code(path) or is_setup(path), "code, dependencies or the workflow"),
        (lambda path: not is_documentation(path), "anything but documents"),
    ]


def _words_of_tests(git: Git, entry: Entry) -> set[str]:
    """Their imports are among these, in any language."""
    ends = tuple(f"/{path}" for path in entry.paths)
    commit = entry.first_red or ""
    paths = [path for path in list_tree(git, commit) if f"/{path}".endswith(ends)][:MAX_READ]
    texts = (decode(git.read(commit, path) or b"") for path in paths)
    return {word for text in texts for word in re.findall(r"[\w-]+", text.lower())}


def _subject(path: str) -> str:
    """A module's name, or that of the one that a test's file is named after."""
    file = PurePosixPath(path.replace("\\", "/").lower())
    stem = file.name.partition(".")[0]
    stem = file.parent.name if stem in _NAMED_BY_FOLDER and file.parent.name else stem
    return re.sub(r"^test_|_?tests?$|_spec$", "", stem).lstrip("_") or stem


def _sentence(blamed: Sequence[Blame], touching: int, commits: int, since: str, what: str) -> str:
    listed = "; or ".join(f"{_named(each)}, at `{each.place}`" for each in blamed)
    if commits == 1:
        return f"{listed}. It is the only commit since {since[:10]}. Not proven."
    which = "only it changes" if touching == 1 else f"{touching} change"
    more = f"; or {touching - len(blamed)} more" * (touching > len(blamed))
    return f"{listed}{more}. Of {commits} commits since {since[:10]}, {which} {what}. Not proven."


def _named(blame: Blame) -> str:
    return f"{blame.commit[:10]} “{blame.subject}”" if blame.subject else blame.commit[:10]


def _blame(git: Git, commit: _Commit, path: str) -> Blame:
    """With the first line that it changed there."""
    old, new = ((git.read(at, path) or b"").split(b"\n") for at in (f"{commit.id}^", commit.id))
    differing = (at for at, (a, b) in enumerate(zip(old, new, strict=False), 1) if a != b)
    line = next(differing, None) if any(new) else None
    return Blame(
        commit=commit.id, subject=storable(commit.subject, 80), path=storable(path), line=line
    )


def _commits(git: Git, since: str, red: str) -> list[_Commit]:
    """Newest first. Empty if this clone lacks either end."""
    options = ("--first-parent", "-m", "--name-only", "--no-renames", "--no-show-signature")
    form = ("--format=%x00%H %s", f"--max-count={MAX_COMMITS}")
    done = git.attempt("log", *options, *form, f"{since}..{red}", "--")
    blocks = (block.split("\n") for block in done.stdout.decode(errors="replace").split("\0")[1:])
    return [
        _Commit(*head.partition(" ")[::2], list(filter(None, files))) for head, *files in blocks
    ]
