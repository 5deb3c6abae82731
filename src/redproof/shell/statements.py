"""Any script as a list of steps. What is not plain, such as a loop, is one step with no words."""

from collections.abc import Iterator

from redproof.shell.steps import Step, steps
from redproof.shell.words import Comment, Operator, Redirect, Token, TooDeep, Unclosed, tokens

_OPENS = {"if", "for", "while", "until", "case", "select", "{"}
_CLOSES = {"fi", "done", "esac", "}"}
_BEFORE_A_COMMAND = {"then", "do", "else", "elif", "!", *_OPENS} - {"for", "case", "select"}


def statements(script: str) -> list[Step]:
    """For `steps.rebuild`. Their places count from the start of their own line."""
    return [
        step
        for line in _lines(script)
        for step in steps(line) or [Step(line, 0, len(line), (), needs_previous=False)]
    ]


def _lines(script: str) -> Iterator[str]:
    try:
        every = [token for token in tokens(script) if not isinstance(token, Comment)]
    except (TooDeep, Unclosed):
        yield f"{{ {script}\n}}"
        return
    line: list[Token] = []
    for at, token in enumerate(every):
        if not (isinstance(token, Operator) and token.text == "\n" and _is_whole(line)):
            line.append(token)
        elif line:
            yield _text(script, line, every[at + 1].start if every[at + 1 :] else len(script))
            line = []
    if line:
        yield _text(script, line, len(script))


def _is_whole(line: list[Token]) -> bool:
    blocks = brackets = 0
    starts, last = True, ""
    for token in line:
        if isinstance(token, Operator):
            # A pattern of a `case` ends in a bracket that nothing opened.
            brackets = max(brackets + {"(": 1, ")": -1}.get(token.text, 0), 0)
            starts, last = True, last if token.text == "\n" else token.text
        else:
            counts = starts or token.text == "{"
            blocks += counts * ((token.text in _OPENS) - (token.text in _CLOSES))
            starts, last = counts and token.text in _BEFORE_A_COMMAND, ""
    return blocks <= 0 and not brackets and last not in ("&&", "||", "|")


def _text(script: str, line: list[Token], following: int) -> str:
    """In braces where a semicolon could not follow it."""
    text = script[line[0].start : line[-1].end]
    if any(isinstance(token, Redirect) and token.text in ("<<", "<<-") for token in line):
        return f"{{ {script[line[0].start : following].rstrip()}\n}}"
    is_ended = isinstance(line[-1], Operator) and line[-1].text != ")"
    return f"{{ {text} }}" if is_ended and steps(text) is None else text
