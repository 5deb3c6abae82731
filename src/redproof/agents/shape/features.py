"""Describe a change by what it takes out and puts in, so that a fix and its reverse share nothing.

Names that a project chose are left out while anything else tells the change apart, so the same
fix in other code has the same features. The two sides are compared as bags of tokens and of
neighbouring pairs: no alignment is needed, and code that only moved cancels out.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from redproof.agents.shape.changes import TokenChange
from redproof.agents.shape.languages import Language
from redproof.agents.shape.tokens import is_name, is_string, tokenise

Feature = tuple[str, str]  # its kind, and its description
_Token = tuple[str, str]  # its kind, and its text

_OPERAND = "_x"
_MARKS = frozenset("(){}],.:=")
_CLOSERS = frozenset(")]}")
_BODY_STARTS = frozenset(("return", "raise", "throw", "continue", "break", "{", ":"))
_CHOSEN = ("name", "member", "type")
_TELLING = ("word", "call")
_NEGATIONS = frozenset("! not != !== None null nil undefined".split())
_IMPORTS = ("import", "from", "use")


def features(change: TokenChange) -> set[Feature]:
    if change.old == change.new:
        step = change.indentation
        return {("word", f"indent {step}")} if step else set()
    if cut := _without_handler(change):
        return features(cut[0]) | cut[1]
    old = _kinds(change.old, change.removed, change.before, change.after, change.language)
    new = _kinds(change.new, change.added, change.after, change.before, change.language)
    removed = Counter(token for token in old if token[1] in change.removed)
    added = Counter(token for token in new if token[1] in change.added)
    found = set(_respellings(removed, added))
    sides = [("-", old, new, removed), ("+", new, old, added)]
    for sign, ours, theirs, changed in sides:
        found.update(_side(sign, ours, theirs, changed, _guard_length(change, sign)))
    telling = sorted(text for kind, text in found if kind in (*_TELLING, "inside"))
    shaped = any(k == "turn" or (k == "mark" and text[-1] not in ".,=") for k, text in found)
    is_import = any(side[0] in _IMPORTS for side in (change.old, change.new) if side)
    if is_import or not (telling or shaped):
        for sign, ours, theirs, changed in sides:
            found.update(_particulars(sign, ours, theirs, changed))
    if found and change.old and change.new:
        found.update(_setting(change, (telling or sorted(text for _, text in found))[0], telling))
    return found


def _without_handler(change: TokenChange) -> tuple[TokenChange, set[Feature]] | None:
    """If changed code gained or lost a last `if` with a body of its own: the rest, and that body.

    A check of an error is the same fix whether it then returns, wraps or logs the error.
    """
    if not (change.old and change.new) or not (change.added["if"] or change.removed["if"]):
        return None
    gained, language = bool(change.added["if"]), change.language
    lines = (change.after if gained else change.before).split("\n")
    start = max((at for at, line in enumerate(lines) if re.match(r"\s*if\b", line)), default=None)
    if start is None or not lines[start].endswith(("{", ":")):
        return None
    head, body = "\n".join(lines[: start + 1]), tokenise("\n".join(lines[start + 1 :]), language)
    sides = (change.before, head) if gained else (head, change.after)
    rest = TokenChange(language, *sides)
    if not body or (rest.removed != change.removed if gained else rest.added != change.added):
        return None  # the body holds some of the old code
    sign = "+" if gained else "-"
    return rest, {("aside", f"{sign} {word}") for word in body if word in language.keywords}


def _kinds(
    tokens: list[str], changed: Counter[str], code: str, other: str, language: Language
) -> list[_Token]:
    """The name of a function or an argument counts only if it changed: else it is an operand."""
    found = []
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        kind = _kind(before, token, language)
        if kind in ("name", "member") and token in changed:
            named = language.name == "python" and after == "="
            named = named and code.count(f"{token}=") > other.count(f"{token}=")
            kind = "call" if named or after in ("(", "!") else kind
        found.append((kind, token))
    return found


def _kind(before: str, token: str, language: Language) -> str:
    if is_string(token) or token[0].isdigit():
        return "value"
    if not is_name(token):
        return "mark" if token in _MARKS else "word"
    if token in language.keywords and (before != "." or token == "await"):
        return "word"
    if token in language.known:
        return "call"
    if token[0].isupper() and not token.isupper() and before != ".":
        return "type"
    return "member" if before in (".", "::") or token[0].isupper() else "name"


def _label(token: _Token) -> str:
    """A token, with all that a project chose left out."""
    kind, text = token
    if is_string(text):
        return text[: text.index('"', 1) + 1]
    if kind == "value":
        return text if text in ("0", "1") else "9"
    return _OPERAND if kind in _CHOSEN else text


def _guard_length(change: TokenChange, sign: str) -> int | None:
    """If a side is a whole `if` that the other lacks, its tokens up to the end of the condition."""
    code, other = (change.after, change.old) if sign == "+" else (change.before, change.new)
    tokens = [] if other else tokenise(code.partition("\n")[0], change.language)
    if tokens[:1] != ["if"]:
        return None
    return next((at for at, token in enumerate(tokens) if token in _BODY_STARTS), len(tokens))


def _side(
    sign: str, ours: list[_Token], theirs: list[_Token], changed: Counter[_Token], guard: int | None
) -> Iterator[Feature]:
    if guard is not None:  # a guard is known by what it tests, less by what it then does
        yield from (("aside", f"{sign} {text}") for kind, text in ours[guard:] if kind in _TELLING)
        # One that leaves if a thing is missing is not one that leaves if it is there.
        missing = sum(text in _NEGATIONS for _, text in ours[:guard]) % 2
        ours = [("word", "unless" if missing else "if"), *ours[1:guard]]
        changed = Counter(ours)
    more = Counter(map(_label, ours)) - Counter(map(_label, theirs))
    for token in changed:
        kind, text = token
        if kind == "value" and (label := _label(token)) in more:
            yield "word" if len(label) > 2 else kind, f"{sign} {label}"  # a prefix, as of f"..."
        elif kind not in ("name", "value") and text not in _CLOSERS:
            yield kind, f"{sign} {text}"
    for pair in Counter(_pairs(ours)) - Counter(_pairs(theirs)):
        telling = [token for token in pair if token[0] in _TELLING]
        left, right = pair[0][1], pair[1][1]
        if not any(token in changed for token in telling):
            yield "turn" if telling else "order", f"{sign} {left} {right}"
        elif len(telling) == 2:
            yield "phrase", f"{sign} {left} {right}"
        else:
            yield "pair", f"{sign} {_OPERAND if left in _CLOSERS else left} {right}"


def _pairs(tokens: list[_Token]) -> Iterator[tuple[_Token, _Token]]:
    """Of neighbours, with each path such as `self.cart.items` as one operand."""
    plain: list[_Token] = []
    for token in tokens:
        label = _label(token)
        if label == _OPERAND and plain[-1:] == [("mark", ".")]:
            plain.pop()
        else:
            plain.append(("name", label) if label == _OPERAND else (token[0], label))
    return pairwise(plain)


def _respellings(removed: Counter[_Token], added: Counter[_Token]) -> Iterator[Feature]:
    """What changed inside a string, number or name that is still recognisably the same one."""
    gone, come = ([t for t in side if t[0] in ("value", "name")] for side in (removed, added))
    for old, new in zip(gone, come, strict=False) if len(gone) == len(come) else ():
        if _label(old) != _label(new):
            continue
        was, now = old[1], new[1]
        kind = "string" if is_string(was) else old[0]
        if was.lower() == now.lower():
            yield "inside", f"{kind} {'upper' if now < was else 'lower'}"
        elif was.replace("_", "") == now.replace("_", ""):
            yield "inside", f"{kind} {'+' if len(now) > len(was) else '-'} _"
        elif kind == "string":
            first, second = (Counter(_pieces(t)) for t in (was, now))
            if (first & second).total() > 2:
                yield from (("inside", f"- {piece}") for piece in first - second)
                yield from (("inside", f"+ {piece}") for piece in second - first)


def _pieces(string: str) -> list[str]:
    return ["9" if piece.isdigit() else piece for piece in re.findall(r"[^\W\d]+|\d+|.", string)]


def _particulars(
    sign: str, ours: list[_Token], theirs: list[_Token], changed: Counter[_Token]
) -> Iterator[Feature]:
    """Only the very names and values can tell apart changes that have no other shape."""
    for kind, text in changed:
        if kind in (*_CHOSEN, "value"):
            yield "exact", f"{sign} {text}"
    if Counter(ours) == Counter(theirs) and list(map(_label, ours)) == list(map(_label, theirs)):
        for first, second in Counter(pairwise(ours)) - Counter(pairwise(theirs)):
            yield "exact", f"{sign} {first[1]} {second[1]}"


def _setting(change: TokenChange, anchor: str, telling: list[str]) -> Iterator[Feature]:
    """The call and the statement in which the change starts. `anchor` gives them its direction."""
    pairs = enumerate(zip(change.old, change.new, strict=False))
    start = next((at for at, (old, new) in pairs if old != new), 0)
    depth = 0
    for at in range(start - 1, 0, -1):
        depth += (change.old[at] == ")") - (change.old[at] == "(")
        if depth < 0:
            yield "within" if telling else "only within", f"{anchor} {change.old[at - 1]}"
            break
    if start and change.old[0] in change.language.keywords:
        yield "lead", f"{anchor} {change.old[0]}"
