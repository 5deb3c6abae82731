"""Tell fixes from other changes, by what happens to the code and never by the words in it."""

import re
from collections import Counter

from redproof.agents.shape.changes import TokenChange, find_changes
from redproof.agents.shape.fragments import Version, reopened
from redproof.agents.shape.incidental import (
    extends_list,
    fills_a_stub,
    is_wording,
    only_annotates,
    only_translates,
)
from redproof.agents.shape.languages import Language
from redproof.agents.shape.tokens import is_name

MAX_FIX_TOKENS = 60
MAX_GUARD_LINES = 8

_DEFINES = frozenset("def class function func fn struct enum trait impl interface".split())
_MODIFIERS = frozenset("export default async pub public private protected static abstract".split())
_SOFT = frozenset("type declare readonly override keyof match case record package".split())
_IMPORTS = frozenset(("import", "from", "use"))
_PROTECTS = frozenset(("try", "except", "catch", "finally", "defer", "assert", "synchronized"))
_REFUSES = frozenset(("raise", "throw", "panic", "Err"))
_ABSENCE = frozenset("None null nil undefined not ! 0 len length isEmpty is_empty is_none".split())
_EMPTY = '""'  # the token of a string with nothing in it
_RELEASES = frozenset(
    """close unlock release rollback commit flush cancel dispose shutdown stop done destroy
    cleartimeout clearinterval removeeventlistener unsubscribe""".split()
)
_LEAVES = frozenset(("return", "break", "continue"))
_BARE_EXIT = r"\b(continue|break|return( [Ff]alse)?)[; }]*$"
_BLOCKS = frozenset("if else elif for while switch match try catch with do synchronized".split())


class Detected:
    """`fixes` owe paperwork. `doubtful` changes are fixes only if a class says so."""

    def __init__(self, fixes: list[TokenChange], doubtful: list[TokenChange]) -> None:
        self.fixes, self.doubtful = fixes, doubtful
        self.counts: Counter[str] = Counter()  # of each kind of change, to judge the whole turn by


def detect(versions: list[Version], language: Language, is_test: bool = False) -> Detected:
    """Sort the changes between each text and what it became."""
    found = Detected([], [])
    for version in versions:
        before, after = version.before, version.after
        if not version.whole:
            before, after = reopened(before, language), reopened(after, language)
        changes = [c for c in find_changes(before, after, language) if not _is_prose(c)]
        lines = after.split("\n") if changes else []
        stubs = [c for c in changes if fills_a_stub(c, "".join(lines[c.line - 2 : c.line - 1]))]
        for change in changes:
            change.line = version.line and version.line + change.line - 1
        kept = [change for change in changes if not _adds_definition(change)]
        parameters = sum(map(_adds_parameter, kept))
        feature = len(kept) < len(changes) or parameters
        renames = _renames(kept, before, after)
        tests = sum(
            change.after.count("#[test]") > change.before.count("#[test]") for change in changes
        )
        definitions = max(len(changes) - len(kept) - tests, 0)
        found.counts.update(
            definitions=definitions, parameters=parameters, renames=len(renames), tests=tests
        )
        for change in kept:
            # What only calls or passes on a new thing, or is one more assertion, repairs nothing.
            wiring = (feature or is_test) and not change.removed
            doubtful = wiring or change in renames or change in stubs or not _repairs(change)
            (found.doubtful if doubtful else found.fixes).append(change)
            found.counts["doubtful" if doubtful else "fixes"] += 1
            found.counts["guards"] += not doubtful and not change.removed and _guards(change)
    return found


def _is_prose(change: TokenChange) -> bool:
    """Code has few chosen names in a row: this is the inside of a comment, or markup."""
    fixed = change.language.keywords | change.language.known | _MODIFIERS | _DEFINES | _SOFT
    run = 2 if change.language.name in ("python", "javascript") else 3  # a type and a name are two

    def is_sentence(line: str) -> bool:
        words = [word.isalpha() and word not in fixed for word in line.strip(" .,").split()]
        code = any(mark in line for mark in "=({\"'`")
        return not code and any(all(words[at : at + run]) for at in range(len(words) - run + 1))

    return any(map(is_sentence, f"{change.before}\n{change.after}".split("\n")))


def _repairs(change: TokenChange) -> bool:
    if _is_import(change.old) and _is_import(change.new):
        return bool(change.removed and change.added)
    if not change.old or (_keeps_lines(change.before, change.after) and change.old != change.new):
        return _guards(change)
    if not change.new or (_keeps_lines(change.after, change.before) and change.old != change.new):
        return change.removed.total() <= 4 and not _LEAVES.isdisjoint(change.removed)
    if is_wording(change) or extends_list(change) or only_annotates(change, _defines(change.after)):
        return False
    if only_translates(change):
        return False
    return (change.removed + change.added).total() <= MAX_FIX_TOKENS


def _keeps_lines(shorter: str, longer: str) -> bool:
    remaining = iter(longer.split("\n"))
    return all(line in remaining for line in shorter.split("\n"))


def _is_import(tokens: list[str]) -> bool:
    return not tokens or tokens[0] in _IMPORTS


def _guards(change: TokenChange) -> bool:
    """Whether added lines protect the code around them, and do not make it do something new."""
    words = {"if" if word == "elif" else word for word in change.added}
    if change.after.count("\n") - change.before.count("\n") >= MAX_GUARD_LINES:
        return False
    if "if" in words and words & {"=>", "function"} and change.after.split(None, 1)[0] != "if":
        return False  # the test belongs to a new callback
    if words & _PROTECTS or any(word.lower() in _RELEASES for word in words):
        return True
    if change.language.name == "python" and re.fullmatch(r"\s*\w+=\S.*,", change.after):
        return True  # one more named argument, on a line of its own
    if "if" not in words:
        return change.added.total() <= 2 and bool(words & _LEAVES)
    bounds = words & {"<", "<=", ">", ">="} and words & _LEAVES
    gives_up = re.search(_BARE_EXIT, change.after, re.MULTILINE)
    return bool(words & _REFUSES or words & _ABSENCE or _EMPTY in words or bounds or gives_up)


def _adds_definition(change: TokenChange) -> bool:
    return _definitions(change.after) > _definitions(change.before) and (
        change.added.total() > 3 * change.removed.total()
    )


def _definitions(code: str) -> int:
    return sum(_defines(line) for line in code.split("\n"))


def _defines(line: str) -> bool:
    words = [word for word in re.findall(r"\w+", line) if word not in _MODIFIERS]
    if not words or words[0] in _BLOCKS:
        return False
    if words[0] in _DEFINES:
        return True
    if words[0] in ("const", "let", "var", "module", "exports"):
        return bool(re.search(r"= *(async *)?(function\b|(\([^()]*\)[^=()]*|\w+ *)=>)", line))
    # A method in Java or JavaScript: words, then parameters, then its body.
    return bool(re.match(r"[\w\s<>\[\],]+\([^()]*\)[\w\s:<>\[\],.|]*\{", line))


def _adds_parameter(change: TokenChange) -> bool:
    headers = [
        [line for line in code.split("\n") if _defines(line)]
        for code in (change.before, change.after)
    ]
    if len(headers[0]) != len(headers[1]):
        return False
    return any(
        new.count(",") > old.count(",") or ("()" in old and "()" not in new)
        for old, new in zip(*headers, strict=True)
    )


def _renames(changes: list[TokenChange], before: str, after: str) -> list[TokenChange]:
    """The changes that only carry a name, in all its places, over to one that was not in use."""
    swaps = {change: _swapped_names(change) for change in changes}
    places: dict[tuple[str, str], int] = {}
    for change, pairs in swaps.items():
        for pair in pairs:
            places[pair] = places.get(pair, 0) + (2 if _binds(change, pair[0]) else 1)
    renamed = {
        (old, new)
        for (old, new), count in list(places.items())[:8]
        if count > 1 and not _mentions(after, old) and not _mentions(before, new)
    }
    return [change for change, pairs in swaps.items() if pairs and renamed.issuperset(pairs)]


def _swapped_names(change: TokenChange) -> list[tuple[str, str]]:
    if len(change.old) != len(change.new):
        return []
    pairs = [pair for pair in zip(change.old, change.new, strict=True) if pair[0] != pair[1]]
    fixed = change.language.keywords | change.language.known
    chosen = all(is_name(token) and token not in fixed for pair in pairs for token in pair)
    return pairs if chosen else []


def _binds(change: TokenChange, name: str) -> bool:
    at = change.old.index(name)
    assigned = change.old[at + 1 : at + 2] in (["="], [":="]) and "(" not in change.old[:at]
    previous, following = "".join(change.old[:at][-1:]), change.old[at + 1 : at + 2]
    if assigned or previous in _DEFINES or previous == "type":
        return True
    if following == ["("]:  # a method's header, and not a call in the body that follows on its line
        return _defines(change.before) and not {"{", "=", ":"}.intersection(change.old[:at])
    is_type = previous in (">", "]") or (is_name(previous) and previous != "return")
    return change.language.name == "java" and not following and is_type and "=" not in change.old


def _mentions(text: str, name: str) -> bool:
    """As a name of its own: `user.count` is not the variable `count`."""
    word = re.escape(name)
    return bool(re.search(rf"{word}(?<![\w.]{word})(?!\w)", text))
