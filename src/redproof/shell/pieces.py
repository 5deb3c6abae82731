"""The pieces of a shell line that may name a file or a program."""

import re
import shlex


def pieces(line: str) -> list[str]:
    """A shell line's words, and the parts of those such as `A=x:y` or `sh -c 'x y'`."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        whole = list(lexer)
    except ValueError:
        whole = line.split()
    parts = [part for word in whole for gap in ("[=:]", r"[=:\s]") for part in re.split(gap, word)]
    return [word for word in dict.fromkeys(whole + parts) if 0 < len(word) < 250]
