"""Cut source text into lines of code and into tokens, leaving out what a formatter may change."""

import re

from redproof.agents.shape.languages import Language

_WORD = re.compile(
    r"\d\w*(?:\.(?![.a-zA-Z_])\w*)?|[\w$]+"  # the number in `0..n` or `1.max(n)` ends at the dot
    r"|[=!]==|\.\.[.=]?|[-=]>|\?\.|::|([-+*/&|?])\1=?|[-+*/%&|^<>=!:]=|\S"
)
_HOLE = re.compile(r"\{([^{}!]*)")
_STRING_PREFIXES = frozenset(("b", "br", "f", "fr", "r", "rb", "rf", "u"))
_CLOSERS = frozenset(")]}")


def code_lines(text: str, language: Language) -> list[str]:
    """The lines, without comments and docstrings. A string of several lines is put on its first."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")

    def replace(match: re.Match[str]) -> str:
        literal = match[0]
        if "\n" not in literal and literal[1:2] != literal[0] != "/":  # most are, so be quick
            return "" if literal[0] == "#" else literal
        breaks = "\n" * literal.count("\n")
        if language.is_comment(literal) or _is_docstring(match):
            return breaks
        return literal.replace("\n", "\\n") + breaks

    return [line.rstrip() for line in language.literal.sub(replace, text).split("\n")]


def _is_docstring(match: re.Match[str]) -> bool:
    if not match[0].startswith(('"""', "'''")):
        return False
    earlier, newline, lead = match.string[max(0, match.start() - 200) : match.start()].rpartition(
        "\n"
    )
    if lead.strip() or (not newline and match.start() > 200):
        return False
    return not earlier.rstrip().endswith(tuple("([{,=+%\\"))


def tokenise(code: str, language: Language) -> list[str]:
    """A string is one token: `"`, its prefix, `"` and its text. Code inside it follows it."""
    tokens: list[str] = []
    position = 0
    for match in language.literal.finditer(code):
        tokens += _words(code[position : match.start()])
        position = match.end()
        quote = match[0][0]
        prefix = {"`": "f", "/": "/"}.get(quote, "")
        if tokens and tokens[-1].lower() in _STRING_PREFIXES and code[match.start() - 1].isalpha():
            prefix = tokens.pop().lower()
        text = match[0].strip(quote)
        tokens.append(f'"{prefix}"{text}')
        if "f" in prefix:
            tokens += _words(" ".join(_HOLE.findall(text)).replace('"', ""))
    tokens += _words(code[position:])
    return [
        token
        for token, following in zip(tokens, [*tokens[1:], ""], strict=False)
        if token not in (";", "\\") and not (token == "," and following in _CLOSERS)
    ]


def _words(code: str) -> list[str]:
    return [match[0] for match in _WORD.finditer(code)]


def is_name(token: str) -> bool:
    return token[:1].isalpha() or token[:1] in ("_", "$")


def is_string(token: str) -> bool:
    return token.startswith('"')
