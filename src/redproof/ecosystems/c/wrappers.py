"""make, in front of a runner of any language."""

import posixpath
import re
from collections.abc import Iterator

from redproof.ecosystems.wrapper import Command, Route, Wrapper
from redproof.shell.edits import operands, values
from redproof.shell.launchers import after

_ASSIGNMENT = re.compile(r"^(?:export +)?(\w+) *(?:[:?+]|::)?= *([^#\n]*)", re.MULTILINE)
_RULE = re.compile(r"^([^\s:=#][^:=\n]*):(?!=)([^#\n]*).*((?:\n\t.*)*)", re.MULTILINE)
_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_FLAGS = r"-[sknwBei]+|-j\d*|--(?:silent|keep-going|no-print-directory)"
_MAX_DEPTH = 5


def routes(command: Command) -> Iterator[Route]:
    at = after(command.texts, "g?make")
    if at is None:
        return
    arguments = command.words[at:]
    folder = posixpath.join(command.folder, *values(arguments, "-C", "--directory"))
    names = values(arguments, "-f", "--file") or ["GNUmakefile", "Makefile", "makefile"]
    text = next(filter(None, (command.site.read(posixpath.join(folder, n)) for n in names)), "")
    text = re.sub(r"\\\r?\n\s*", " ", text.replace("\r\n", "\n"))
    given = [word.text for word in arguments if re.match(r"\w+=", word.text)]
    variables = dict(_ASSIGNMENT.findall("\n".join([text, *given])))
    rules = {
        target: (needs.split(), [line.lstrip("\t@-+ ") for line in recipe.split("\n")[1:]])
        for targets, needs, recipe in _RULE.findall(text)
        for target in targets.split()
        if recipe or needs.strip()
    }
    asked = [word.text for word in operands(arguments, _FLAGS) if word.text in rules]
    asked = asked or [target for target in rules if not target.startswith(".")][:1]
    for line in _recipes(asked, rules):
        # A variable that is left empty in a recipe is there for the user's arguments.
        empty = [name for name in _VARIABLE.findall(line) if not variables.get(name, "").strip()]
        if empty:
            yield Route(f"{command.without()} {empty[-1]}=", "value", _expand(line, variables))
    needs, recipe = rules.get(asked[0], ([], [])) if len(asked) == 1 else ([], [])
    # make itself can go only where it does nothing but run that one line.
    is_plain = at == 1 and folder == command.folder and not re.search(r"^export\b", text, re.M)
    if is_plain and len(recipe) == 1 and not needs:
        call = _expand(recipe[0], variables)
        if "$" not in call.replace("$$", ""):
            yield Route("", "call", call.replace("$$", "$"))


def _recipes(targets: list[str], rules: dict[str, tuple[list[str], list[str]]]) -> list[str]:
    reached = list(targets)
    for target in reached:  # grows as it goes
        reached += [need for need in rules[target][0] if need in rules and need not in reached]
    return [line for target in reached for line in rules[target][1]]


def _expand(line: str, variables: dict[str, str]) -> str:
    for _ in range(_MAX_DEPTH):
        line = _VARIABLE.sub(lambda found: variables.get(found[1], "").strip(), line)[:10_000]
    return line


WRAPPER = Wrapper(routes=routes)
