"""PowerShell's commands for files, folders and text, as the POSIX programs that do the same."""

import re
from collections.abc import Callable

_VALUED = (
    "path literalpath filepath destination newname name value inputobject itemtype type target "
    "encoding filter include exclude erroraction argumentlist workingdirectory variable"
)
_NAMED = {"literalpath": "path", "filepath": "path", "inputobject": "value", "type": "itemtype"}
_PARAMETER = re.compile(r"-([A-Za-z]+)(?::(.+))?", re.DOTALL)


class _Given:
    """A cmdlet's words, already quoted for a POSIX shell. A parameter's name may be shortened."""

    def __init__(self, words: list[str]) -> None:
        self.named: dict[str, list[str]] = {}
        self.operands: list[str] = []
        waiting = ""
        for word in words:
            if parameter := _PARAMETER.fullmatch(word):
                said = parameter[1].lower()
                full = next((n for n in _VALUED.split() if n.startswith(said) and said[1:]), "")
                name = _NAMED.get(full, full) or said
                self.named[name] = [parameter[2]] if parameter[2] else []
                waiting = name if full and not parameter[2] else ""
            elif waiting:
                self.named[waiting].append(word)
                waiting = waiting if waiting == "argumentlist" else ""
            else:
                self.operands.append(word)

    def take(self, name: str) -> str:
        """The parameter's value, given by its name or else by its place."""
        values = self.named.pop(name, None) or (self.operands[:1] and [self.operands.pop(0)])
        return " ".join(values)

    def paths(self) -> str:
        return " ".join([*self.named.get("path", ()), *self.operands])

    def has(self, switch: str) -> bool:
        return any(switch.startswith(name) for name in self.named)


def as_posix_command(words: list[str]) -> str:
    if words[0] == ".":  # it runs a script in this scope
        words = words[1:] or [":"]
    if not (spell := _CMDLETS.get(words[0].lower())):
        return " ".join("-o" if word.lower() == "-outfile" else word for word in words)
    given = _Given(words[1:])
    return " ".join([":", *words[1:]]) if given.has("whatif") else spell(given)


def _write(given: _Given, appends: bool = False) -> str:
    path, value = given.take("path"), given.take("value")
    tee = "tee -a" if appends or given.has("append") else "tee"
    return f"{tee} {path}" + (f" <<< {value}" if value else "")


def _new(given: _Given) -> str:
    path = "/".join(filter(None, [given.take("path"), *given.named.get("name", ())]))
    is_folder = "dir" in "".join(given.named.get("itemtype", ())).lower()
    return f"{'mkdir' if is_folder else 'cp /dev/null'} {path}"


def _transfer(program: str) -> Callable[[_Given], str]:
    def spell(given: _Given) -> str:
        target = given.named.get("destination", ())
        return " ".join([program, given.paths(), *target])

    return spell


def _rename(given: _Given) -> str:
    path, name = given.take("path"), given.take("newname")
    folder = path.rpartition("/")[0] if re.fullmatch(r"[\w./-]+", path) else ""
    return f"mv {path} {folder}/{name}" if folder else f"mv {path} {name}"


def _start(given: _Given) -> str:
    return f"eval {given.take('path')} {' '.join([given.take('argumentlist'), *given.operands])}"


def _on_paths(program: str) -> Callable[[_Given], str]:
    """With no path, a cmdlet takes those that are piped in."""
    return lambda given: f"{program} {paths}" if (paths := given.paths()) else f"xargs {program}"


_SPELLINGS: dict[str, Callable[[_Given], str]] = {
    "set-content sc out-file tee-object ::writealltext ::writealllines ::writeallbytes": _write,
    "add-content ac ::appendalltext ::appendalllines": lambda given: _write(given, appends=True),
    "clear-content clc": _on_paths("truncate"),
    "remove-item ri rm del erase rd rmdir ::delete": _on_paths("rm"),
    "copy-item cpi cp copy ::copy": _transfer("cp"),
    "move-item mi mv move ::move": _transfer("mv"),
    "rename-item rni ren": _rename,
    "new-item ni": _new,
    "set-location sl cd chdir push-location": lambda given: f"cd {given.paths()}",
    "pop-location": lambda given: "popd",
    "get-content gc cat type": _on_paths("cat"),
    "write-output write echo get-item gi resolve-path": _on_paths("echo"),
    "join-path": lambda given: f"echo {given.take('path')}/{given.take('childpath')}",
    "start-process saps start": _start,
    "invoke-expression iex": lambda given: f"pwsh -Command {given.paths()}",
    "write-host write-error write-warning select-string sls findstr get-childitem gci dir "
    "test-path where-object where foreach-object select-object measure-object "
    "if elseif else foreach for while do switch try catch finally": (
        lambda given: " ".join([":", given.paths()])
    ),
}
_CMDLETS = {name: spell for names, spell in _SPELLINGS.items() for name in names.split()}
