"""Two versions of a file, or of a piece of one that may start inside a comment."""

import re

from redproof.agents.shape.languages import Language


class Version:
    def __init__(self, before: str, after: str, line: int = 1, whole: bool = True) -> None:
        self.before, self.after, self.whole = before, after, whole
        self.line = line  # where `after` starts in its file; 0 if nobody said


def hunk_version(lines: list[str], start: int) -> Version:
    before, after = (
        "\n".join(line[1:] for line in lines if not line.startswith((other, "\\")))
        for other in "+-"
    )
    return Version(before, after, start, whole=False)


def reopened(fragment: str, language: Language) -> str:
    """The fragment, with the start of the comment or docstring in which it evidently begins."""
    if language.name == "python":
        quotes = re.search(r"\"\"\"|'''", fragment)
        return quotes[0] + fragment if quotes and _closes(quotes) else fragment
    lines = fragment.strip().split("\n")
    starred = all(line.lstrip()[:2] in ("* ", "*") for line in lines)
    ends = re.search(r"(?:^|\s)\*/", fragment)
    return f"/*{fragment}" if starred or (ends and "/*" not in fragment[: ends.end()]) else fragment


def _closes(quotes: re.Match[str]) -> bool:
    text = quotes.string
    lead, rest = text[: quotes.start()].rstrip(), text[quotes.end() :]
    if not lead or rest.partition("\n")[0].strip(" ,)"):
        return False
    return not lead.rstrip("bfru").rstrip().endswith((*":=([{,+%\\", "return"))
