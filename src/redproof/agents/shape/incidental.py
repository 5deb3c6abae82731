"""Changes that look like fixes, being small and in old code, but seldom repair anything."""

import re

from redproof.agents.shape.changes import TokenChange
from redproof.agents.shape.tokens import is_name, is_string

_PRINTS = frozenset("print println eprintln Print Println Printf echo".split())
_LOGS = frozenset("console log logger logging LOG LOGGER".split())
_LEVELS = frozenset("log trace debug info warn warning error critical severe".split())
_DECLARES = frozenset("export const let var static final public private pub return".split())
_TYPE_MARKS = frozenset(": -> [ ] < > | , . ? None void null undefined".split())
_PLACEHOLDERS = frozenset(("NotImplementedError", "todo", "unimplemented"))
_TRANSLATORS = frozenset("_ __ N_ t $t tr gettext gettext_lazy ugettext i18n .".split())
_CONSTANTS = frozenset("None null nil True False true false".split())


def is_wording(change: TokenChange) -> bool:
    """Whether only what is said changed: in a sentence, a printed line, markup or a label."""
    changed = change.removed + change.added
    first, text = change.old[:8], change.after.strip()
    says = not _PRINTS.isdisjoint(first) or not _LOGS.isdisjoint(first[:3])
    words = [token for token in changed if not (says and token.lower() in _LEVELS)]
    if not changed or _code_in(change.old) != _code_in(change.new):
        return False
    if text.startswith("<") and _tags(change.before) == _tags(change.after) != []:
        return "{" not in text
    if not all(map(is_string, words)):
        return False
    return says or _only_names_a_string(change.new) or all(" " in token for token in words)


def _code_in(tokens: list[str]) -> list[str]:
    """The prefixes, placeholders and comparisons of the strings, which are more than words."""
    return re.findall(r'"\w+"|%\w|\{|[<>=]+', " ".join(filter(is_string, tokens)))


def _tags(markup: str) -> list[str]:
    return re.findall(r"<[^<>]*>", markup)


def _only_names_a_string(tokens: list[str]) -> bool:
    *target, value = [token for token in tokens if token not in _DECLARES] or [""]
    plain = all(is_name(token) or token in (".", ":", "=", ":=") for token in target)
    # A word such as "utf-8" or "/v2/" is a value that code depends on.
    return plain and bool(re.fullmatch(r'""([^\W\d_]*|.* .*|v?\d+(\.\d+){2})', value))


def only_annotates(change: TokenChange, is_header: bool) -> bool:
    """Whether a definition or a variable gained or changed its types, and nothing else."""
    may_be_typed = is_header or (change.new[1:2] == [":"] and "=" in change.new)
    if may_be_typed and change.language.name == "python":
        return _untyped(change.old) == _untyped(change.new)
    if change.removed or not (change.added[":"] or change.added["->"]):
        return False
    declared = [token for token in change.new if token not in _DECLARES]
    keywords = change.language.keywords
    typed = all(t in _TYPE_MARKS or (is_name(t) and t not in keywords) for t in change.added)
    return typed and (is_header or (declared[1:2] == [":"] and "=" in change.old))


def _untyped(tokens: list[str]) -> list[str]:
    """Python's tokens without their annotations."""
    kept: list[str] = []
    depth, type_at = 0, None
    for token in tokens:
        depth -= token in ")]}"
        if type_at is not None and (depth < type_at or (depth == type_at and token in ",=:")):
            type_at = None
        elif type_at is None and (
            token == "->" or (token == ":" and _names_a_variable(kept, depth))
        ):
            type_at = depth
        if type_at is None:
            kept.append(token)
        depth += token in "([{"
    return kept


def _names_a_variable(before: list[str], depth: int) -> bool:
    """Whether a colon here follows a parameter, or the name with which a statement starts."""
    opens = before[-2:-1] in (["("], [","], ["*"], ["**"]) if depth == 1 else len(before) == 1
    return opens and is_name(before[-1])


def only_translates(change: TokenChange) -> bool:
    """Whether messages were handed to a translator, as in `_("Saved")`."""
    calls = set(change.added) - {"(", ")"}
    wraps = any(
        call in _TRANSLATORS and is_string(text)
        for call, text in zip(change.new, change.new[2:], strict=False)
    )
    return not change.removed and wraps and calls <= _TRANSLATORS


def fills_a_stub(change: TokenChange, line_above: str) -> bool:
    if change.old in (["pass"], ["..", "."], ["..."]):
        return line_above.lstrip().startswith(("def ", "async def "))
    return len(change.old) <= 5 and not _PLACEHOLDERS.isdisjoint(change.removed)


def extends_list(change: TokenChange) -> bool:
    """One more entry is a feature; one more argument of a call often is not."""
    words = set(change.added) - {",", ":"} - _CONSTANTS
    plain = all(
        is_string(word)
        or word.isdigit()
        or (is_name(word) and word not in change.language.keywords)
        for word in words
    )
    is_call = "(" in change.old and "derive" not in change.old[:3]
    return not change.removed and "," in change.added and plain and not is_call
