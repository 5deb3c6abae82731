"""Find what the manual, the skills, the help and the program's own messages tell people to run."""

import ast
import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import typer

from cli_support import COMMANDS, EVERY
from redproof.cli.help import examples

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/redproof"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
HOLE = "FILLED_IN"  # in place of what a message computes

_SPAN = re.compile(r"`([^`]+)`")
_CALL = re.compile(r"(?:\$ |(?P<feed>.+?) \| |.+ -- )?redproof(?P<rest> [a-z-].*)")
_NAMES = "|".join(EVERY[""].commands)
# Outside backticks: a whole message, the end of one, or a part of a template.
_IN_MESSAGE = re.compile(
    rf'(?:^|: |<code>|\(")(redproof (?:{_NAMES})\b[^\n<]*?)(?=$|<|"\)|"; )', re.MULTILINE
)


@dataclass(frozen=True)
class Line:
    words: tuple[str, ...]  # after `redproof`
    feed: str = ""  # the shell line that is piped in
    source: str = field(default="", compare=False)
    to_paste: bool = field(default=False, compare=False)  # else it may be a mere mention

    @property
    def name(self):
        """The longest start that is a command or a group."""
        return next(name for n in (2, 1, 0) if (name := " ".join(self.words[:n])) in EVERY)

    def __str__(self):
        return shlex.join(self.words)


def blocks(text, language):
    return [block for named, block in FENCE.findall(text) if named == language]


def spans(text):
    return _SPAN.findall(FENCE.sub("", text))


def incident_in(root):
    """The first one's id."""
    return json.loads((root / ".harness/incidents.jsonl").read_text().splitlines()[0])["id"]


def called(text, source, *, to_paste=False):
    if found := _CALL.fullmatch(" ".join(text.split())):
        words = shlex.split(found["rest"].partition(" <")[0], comments=True)
        yield Line(tuple(words), found["feed"] or "", source, to_paste)


def in_markdown(text, source):
    for language, block in FENCE.findall(text):
        for line in re.sub(r"(?<=\|)\n|\\\n", " ", block).splitlines():
            if language == "sh" or line.startswith("$ "):
                yield from called(line, source, to_paste=True)
    for span in spans(text):
        yield from called(span, source)


def in_message(text, source):
    for found in {*_SPAN.findall(text), *_IN_MESSAGE.findall(text)}:
        yield from called(found, source)


def _strings(node):
    if isinstance(node, ast.JoinedStr):
        yield "".join(p.value if isinstance(p, ast.Constant) else HOLE for p in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from _strings(child)


def _everywhere():
    for page in [*PAGES, *sorted(PACKAGE.glob("agents/skills/*.md"))]:
        yield from in_markdown(page.read_text(), page.name)
    for name, command in EVERY.items():
        for example in examples(command):
            yield from called(example, f"{name} --help", to_paste=True)
    for file in sorted(PACKAGE.rglob("*")):
        is_read = file.suffix in (".py", ".html", ".jinja")
        if is_read and "redproof " in (text := file.read_text()):
            for message in _strings(ast.parse(text)) if file.suffix == ".py" else [text]:
                yield from in_message(message, str(file.relative_to(PACKAGE)))


LINES = list(_everywhere())


def is_whole(line):
    """Whether the real command line takes it, and it has all that it needs. Runs nothing."""
    if line.words[-1] in ("--help", "-h") or line.words[0].startswith("--"):
        return not unknown_words(line.name, line.words)
    if line.name not in COMMANDS:
        return False
    try:
        rest = list(line.words[len(line.name.split()) :])
        context = COMMANDS[line.name].make_context("", rest, **EVERY[""].context_settings)
    except typer.TyperException:
        return False
    has_a_loop = any(map(context.params.get, ("command", "run", "log")))
    return has_a_loop or all(each.metavar != "-- COMMAND" for each in context.command.params)


def unknown_words(name, words):
    """The flags, and the command, that do not exist."""
    command, rest = EVERY[name], list(words[len(name.split()) :])
    rest = rest[: rest.index("--")] if "--" in rest else rest
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(w for w in rest if " " not in w))
    strays = [] if name in COMMANDS else [word for word in rest[:1] if word.islower()]
    return {*flags, *strays} - known - {"--help", "-h"}
