"""make, in front of a runner of any language."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from redproof.ecosystems.site import joined
from redproof.ecosystems.wrapper import Command, Route, Script, Wrapper
from redproof.shell.edits import operands, values
from redproof.shell.launchers import after

_ASSIGNMENT = re.compile(r"^(?:export +)?(\w+) *(?:[:?+]|::)?= *([^#\n]*)", re.MULTILINE)
_RULE = re.compile(r"^([^\s:=#][^:=\n]*):(?!=)([^#\n]*).*((?:\n\t.*)*)", re.MULTILINE)
_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")
_FAILED = re.compile(r"^g?make(?:\[\d+\])?: \*\*\* \[(?:.*: )?(.+)\] Error ", re.MULTILINE)
# A condition in a recipe, or a target that may have several.
_GOES_ON = re.compile(r"^\t.*\n *(?:ifn?(?:eq|def)|else|endif)\b.*\n\t|^[^\s:=]+ *::(?!=)", re.M)
_FLAGS = r"-[sknwBei]+|-j\d*|--(?:silent|keep-going|no-print-directory)"
_MAX_DEPTH = 5


@dataclass(frozen=True)
class _Make:
    at: int  # where its arguments start
    folder: str
    text: str
    variables: dict[str, str]
    rules: dict[str, tuple[list[str], list[str]]]  # what each target needs, and its recipe
    asked: list[str]


def _read(command: Command) -> _Make | None:
    at = after(command.texts, "g?make")
    if at is None:
        return None
    arguments = command.words[at:]
    folder = posixpath.join(command.folder, *values(arguments, "-C", "--directory"))
    names = values(arguments, "-f", "--file") or ["GNUmakefile", "Makefile", "makefile"]
    text = next(filter(None, (command.site.read(posixpath.join(folder, n)) for n in names)), "")
    text = re.sub(r"\\\r?\n\s*", " ", text.replace("\r\n", "\n"))
    text = re.sub(r"\n[ \t]*(?:#.*)?(?=\n)", "", text)  # a recipe goes on after these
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
    return _Make(at, folder, text, variables, rules, asked)


def routes(command: Command) -> Iterator[Route]:
    if (make := _read(command)) is None:
        return
    variables, rules, asked = make.variables, make.rules, make.asked
    for line in _recipes(asked, rules):
        # A variable that is left empty in a recipe is there for the user's arguments.
        empty = [name for name in _VARIABLE.findall(line) if not variables.get(name, "").strip()]
        if empty:
            yield Route(f"{command.without()} {empty[-1]}=", "value", _expand(line, variables))
    needs, recipe = rules.get(asked[0], ([], [])) if len(asked) == 1 else ([], [])
    # make itself can go only where it does nothing but run that one line.
    is_plain = (
        make.at == 1
        and make.folder == command.folder
        and not re.search(r"^export\b", make.text, re.M)
    )
    if is_plain and len(recipe) == 1 and not needs:
        call = _expand(recipe[0], variables)
        if "$" not in call.replace("$$", ""):
            yield Route("", "call", call.replace("$$", "$"))


def script(command: Command) -> Script | None:
    """The recipe of the one target that was asked for, if make says that it failed there."""
    make = _read(command)
    if make is None or len(make.asked) != 1 or _FAILED.findall(command.output) != make.asked:
        return None
    words = [word.text for word in operands(command.words[make.at :], _FLAGS)]
    recipe = make.rules[make.asked[0]][1]
    has_more = any(word not in make.asked and "=" not in word for word in words)
    if has_more or not recipe or _GOES_ON.search(make.text):
        return None
    lines = (_expand(line, make.variables).replace("$$", "$") for line in recipe)
    return Script(" && ".join(filter(str.strip, lines)), joined(make.folder, ""))


def _recipes(targets: list[str], rules: dict[str, tuple[list[str], list[str]]]) -> list[str]:
    reached = list(targets)
    for target in reached:  # grows as it goes
        reached += [need for need in rules[target][0] if need in rules and need not in reached]
    return [line for target in reached for line in rules[target][1]]


def _expand(line: str, variables: dict[str, str]) -> str:
    for _ in range(_MAX_DEPTH):
        line = _VARIABLE.sub(lambda found: variables.get(found[1], "").strip(), line)[:10_000]
    return line


WRAPPER = Wrapper(routes=routes, script=script)
