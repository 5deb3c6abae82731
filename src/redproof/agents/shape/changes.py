"""Find the separate changes between two versions of some code, in time linear in their size."""

from collections import Counter
from collections.abc import Iterator

from redproof.agents.shape.languages import Language
from redproof.agents.shape.tokens import code_lines, tokenise

MAX_CHANGES = 40
# Past these, a change is a rewrite and not a fix.
MAX_LINES, MAX_CHARACTERS, MAX_TOKENS = 40, 4000, 400

_STEP, _MARGIN = 256, MAX_CHARACTERS

_Line = tuple[int, str]


class TokenChange:
    """Neighbouring lines that changed together. Either side may be empty."""

    def __init__(self, language: Language, before: str, after: str, line: int = 1) -> None:
        self.language, self.before, self.after, self.line = language, before, after, line
        self.old, self.new = tokenise(before, language), tokenise(after, language)
        self.removed = Counter(self.old) - Counter(self.new)
        self.added = Counter(self.new) - Counter(self.old)

    @property
    def indentation(self) -> int:
        """In Python, 1 or -1 if some of the statements moved into or out of a block; else 0."""
        old, new = _statement_depths(self.before), _statement_depths(self.after)
        if self.language.name != "python" or len(old) != len(new):
            return 0
        for at in range(1, len(old)):
            was, now = _sign(old[at] - old[at - 1]), _sign(new[at] - new[at - 1])
            if was != now:
                return _sign(now - was)
        return 0


def find_changes(before: str, after: str, language: Language) -> list[TokenChange]:
    """The first MAX_CHANGES changes to the code itself that are small enough to be fixes."""
    head, tail = _untouched(before, after, language)
    first = before.count("\n", 0, head) + 1
    old, new = (
        [(number, line) for number, line in enumerate(code_lines(part, language), first) if line]
        for part in (before[head : len(before) - tail], after[head : len(after) - tail])
    )
    found = []
    for count, (start, end, new_start, new_end) in enumerate(_regions(old, new)):
        line = new[min(new_start, len(new) - 1)][0] if new else 1
        change = _change(language, old[start:end], new[new_start:new_end], line)
        if change and change.old == change.new and start and new_start:
            # Only the line above can tell a statement that left its block from a reformatted file.
            change = _change(language, old[start - 1 : end], new[new_start - 1 : new_end], line)
        if change and (change.old != change.new or change.indentation):
            found.append(change)
        if len(found) == MAX_CHANGES or count == 5 * MAX_CHANGES:
            break
    return _joined(found)


def _joined(changes: list[TokenChange]) -> list[TokenChange]:
    """One fix has one shape, however many untouched lines lie between its two halves."""
    kept: list[TokenChange] = []
    for change in changes:
        first = kept[-1] if kept else None
        if first and change.line - first.line <= MAX_LINES and _completes(first, change):
            before, after = (
                "\n".join(filter(None, halves))
                for halves in ((first.before, change.before), (first.after, change.after))
            )
            whole = TokenChange(first.language, before, after, first.line)
            if whole.old != whole.new and max(len(before), len(after)) <= MAX_CHARACTERS:
                kept[-1] = whole
                continue
        kept.append(change)
    return kept


def _completes(first: TokenChange, second: TokenChange) -> bool:
    """Whether `second` closes the brackets that `first` opened, or makes up for what it swapped."""
    opened, closed = (
        [
            each.added[left] - each.added[right] - each.removed[left] + each.removed[right]
            for left, right in ("()", "[]", "{}")
        ]
        for each in (first, second)
    )
    if any(opened):
        return opened == [-count for count in closed]
    swapped = first.added and first.removed and not second.old
    return bool(swapped) and set(second.new).issuperset(first.added + first.removed)


def _untouched(before: str, after: str, language: Language) -> tuple[int, int]:
    """How many characters at each end need no reading. The start is not inside a literal."""
    shared = _shared_start(before, after)
    tail = _shared_start(before[shared:][::-1], after[shared:][::-1])
    head = before.rfind("\n", 0, max(shared - _MARGIN, 0)) + 1
    for literal in language.literal.finditer(before) if head else ():
        if literal.end() > head:
            head = min(head, literal.start())
            break
    return head, max(tail - _MARGIN, 0)


def _shared_start(first: str, second: str) -> int:
    """Rounded down to a whole number of steps."""
    size = min(len(first), len(second))
    steps = range(0, size - _STEP, _STEP)
    unequal = (at for at in steps if first[at : at + _STEP] != second[at : at + _STEP])
    return next(unequal, len(steps) * _STEP)


def _change(
    language: Language, old: list[_Line], new: list[_Line], line: int
) -> TokenChange | None:
    if max(len(old), len(new)) > MAX_LINES:
        return None
    before, after = ("\n".join(text for _, text in side) for side in (old, new))
    if max(len(before), len(after)) > MAX_CHARACTERS:
        return None
    change = TokenChange(language, before, after, line)
    return change if max(len(change.old), len(change.new)) <= MAX_TOKENS else None


def _regions(old: list[_Line], new: list[_Line]) -> Iterator[tuple[int, int, int, int]]:
    first, second = [text for _, text in old], [text for _, text in new]
    here = there = 0
    while here < len(first) or there < len(second):
        if first[here : here + 1] == second[there : there + 1]:
            here, there = here + 1, there + 1
            continue
        end, new_end = _meeting(first, second, here, there)
        yield here, end, there, new_end
        here, there = end, new_end


def _meeting(first: list[str], second: list[str], here: int, there: int) -> tuple[int, int]:
    """The nearest places from which both sides agree again, for two lines or to their ends."""
    seen_first: dict[tuple[str, ...], int] = {}
    seen_second: dict[tuple[str, ...], int] = {}
    while True:
        ours, theirs = tuple(first[here : here + 2]), tuple(second[there : there + 2])
        seen_first.setdefault(ours, here)
        seen_second.setdefault(theirs, there)
        if ours in seen_second:
            return seen_first[ours], seen_second[ours]
        if theirs in seen_first:
            return seen_first[theirs], seen_second[theirs]
        here, there = here + 1, there + 1


def _statement_depths(code: str) -> list[int]:
    depths, open_brackets, continued = [], 0, False
    for line in code.split("\n"):
        if open_brackets == 0 and not continued:
            depths.append(len(line) - len(line.lstrip()))
        open_brackets += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        continued = line.endswith(("\\", ","))
    return depths


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)
