"""The message of a repair's commit: what the fix does, and which commit made it necessary."""

import posixpath
import textwrap
from collections import Counter

from redproof.code.languages import language_of
from redproof.code.reading import read_outline
from redproof.code.syntax import Parsed, same_syntax
from redproof.git.command import Git
from redproof.git.trees import changed_entries
from redproof.model.incident import Incident
from redproof.redact import redact
from redproof.text import count, decode, one_line

WIDTH = 72
MAX_FILES_READ = 20

_Sides = dict[str, tuple[bytes, bytes]]  # each file before and after the fix


def commit_message(git: Git, broken: str, fixed: str, incident: Incident) -> str:
    paths = [change.new_path for change in changed_entries(git, broken, fixed)]
    sides = {
        path: (git.read(broken, path) or b"", git.read(fixed, path) or b"")
        for path in paths[:MAX_FILES_READ]
    }
    culprit = incident.commit
    verb = _verb(git, sides, culprit)
    since = f", broken by {culprit[:7]}" if culprit else ""
    subjects = [f"{verb} {place}{since}" for place in _places(paths, sides)]
    subject = next(each for each in subjects if len(each) <= WIDTH and "\n" not in each)
    paragraphs = [
        _one_line_edit(sides) if len(paths) == 1 else "",
        f"The cause: {incident.cause}",
        f"The failure that this cures: {one_line(redact(incident.symptom), 300)}",
    ]
    trailers = [f'Fixes: {culprit[:12]} ("{incident.commit_subject or ""}")'] if culprit else []
    trailers += [f"Incident: {incident.id}"]
    body = [_wrapped(text) for text in paragraphs if text]
    return "\n\n".join([subject, *body, "\n".join(trailers).replace(' ("")', "")]) + "\n"


def _verb(git: Git, sides: _Sides, culprit: str | None) -> str:
    if all(same_syntax(path, *both) for path, both in sides.items()):
        return "Reformat"
    if culprit is None:
        return "Correct"
    for path, (old, new) in sides.items():
        earlier = _lines(git.read(f"{culprit}^", path) or b"")
        gone, added = _lines(old) - _lines(new), _lines(new) - _lines(old)
        if added - earlier or (not added and gone & earlier):
            return "Correct"
    return "Restore"


def _places(paths: list[str], sides: _Sides) -> list[str]:
    """Ways to say what changes, the most exact first. A subject is never cut short."""
    names = _listed([posixpath.basename(path) for path in paths])
    places = [_listed(paths), names, count(len(paths), "file")]
    if len(paths) == 1 and (changed := _listed(_definitions(paths[0], *sides[paths[0]]))):
        places[:0] = [f"{changed} in {paths[0]}", f"{changed} in {names}", changed]
    return places


def _definitions(path: str, old: bytes, new: bytes) -> list[str]:
    language = language_of(path)
    if language is None:
        return []

    def texts(source: bytes) -> set[tuple[str, str]]:
        units = read_outline(Parsed(path, source, language.GRAMMAR), language.READER).units
        return {(u.label, "".join(node.text() for node in u.nodes)) for u in units if u.names}

    return sorted({label for label, _ in texts(old) ^ texts(new)})


def _one_line_edit(sides: _Sides) -> str:
    ((old, new),) = sides.values()
    gone, added = list(_lines(old) - _lines(new)), list(_lines(new) - _lines(old))
    if len(gone) != 1 or len(added) != 1 or len(gone[0] + added[0]) > 4 * WIDTH:
        return ""
    return f"Replace `{gone[0]}` with `{added[0]}`."


def _lines(source: bytes) -> Counter[str]:
    return Counter(filter(None, map(str.strip, decode(source).split("\n"))))


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _wrapped(text: str) -> str:
    return textwrap.fill(redact(text), WIDTH, break_long_words=False, break_on_hyphens=False)
