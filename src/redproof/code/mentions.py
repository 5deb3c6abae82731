"""Changed code that is named where no syntax tree shows it: settings, templates and strings."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from redproof.code.paths import is_documentation
from redproof.code.project import SourceTree
from redproof.code.reach import Reach
from redproof.ecosystems.table import gathered
from redproof.text import decode

_OTHER_SOURCE = re.compile(
    r"\.(vue|svelte|astro|mdx|html?|jinja2?|j2|tmpl|gohtml|hbs|ejs|njk|jsp|kts?|scala|groovy|clj"
    rf"|pyx|pxd|ipynb|coffee|c|cc|cpp|s)$|({'|'.join(map(re.escape, gathered('suffixes')))})$"
)
_SCRIPT = re.compile(
    r"\.(sh|bash|ps1|bat|cmd|mk)$|(^|/)(Makefile|[Jj]ustfile|package\.json|bin/[^./]+)$"
)
_NEVER_RUN = re.compile(r"\.(diff|patch|log|jsonl|lock|map|po|pot|out|csv)$|^\.gitignore$")
# A manifest that only says where the package starts does not run it.
_ENTRY = re.compile(
    r'"(main|module|types|browser|import|require|default|files|exports|\.[^"]*)"'
    r'\s*:\s*("[^"]*"|\[[^]]*\])'
)


def find_mentions(
    reach: Reach, skip: Callable[[str], bool], runs: Callable[[str], bool]
) -> Iterator[str]:
    """One sentence for each such file. `runs` tells the files that start programs."""
    layout = reach.resolver.layout
    stems = {word for file in reach.files for word in layout.words(file) if word}
    names = {name for _, name in reach.names} - stems
    stem, name, member = (_any_of(words) for words in (stems, reach.words, set(reach.members)))
    address = re.compile(rf"\b{stem}(\.|::?|#){_any_of(names | set(reach.members))}\b")
    dotted = {name for name in map(_dotted, reach.files) if "." in name}
    by_name = re.compile(rf"(?<![\w.]){_any_of(dotted)}(?![\w.:])")
    started = re.compile("|".join(map(_invocation, reach.files)))
    # A message may well name the code. In a program, no word and space come before the name.
    as_code = re.compile(
        rf"(?<!\w )(?<![\w.])[\w.]{{0,200}}?(?:{address.pattern}|{by_name.pattern})"
    )
    served = re.compile(rf"\b{stem}:{_any_of(names)}\b")
    project, hints = reach.project, [os.fsencode(word) for word in stems | _folders(reach)]
    for path, language in project.paths.items():
        if language:
            if _has(project.source(path), hints) and path not in reach.files and not skip(path):
                yield from _in_strings(project, path, [as_code, served, started])
            continue
        if is_documentation(path) or _NEVER_RUN.search(path.rpartition("/")[2]):
            continue
        data = project.files.read(path)
        is_source = bool(_OTHER_SOURCE.search(path)) or data.startswith(b"#!")
        if not (is_source or _has(data, hints)) or b"\0" in data[:8000] or skip(path):
            continue
        text = decode(data)
        if path.endswith("package.json"):
            text = _ENTRY.sub(lambda entry: "\n" * entry[0].count("\n"), text)
        patterns = [address, by_name]
        if runs(path) or _SCRIPT.search(path) or is_source:
            patterns.append(started)
        if is_source:
            patterns.append(re.compile(rf"\.{member}\b"))
            if reach.ambient or re.search(rf"\b{stem}\b", text):
                patterns.append(re.compile(rf"\b{name}\b"))
        if line := _first_line(text, patterns):
            yield f"{path}:{line} names the changed code"


def _in_strings(project: SourceTree, path: str, patterns: list[re.Pattern[str]]) -> Iterator[str]:
    """An entry point, a command line, or a program that is handed to an interpreter."""
    # `\\n` in a string would join two words, and the words of a command may be strings in a list.
    if any(pattern.search(_unescaped(project.text(path))) for pattern in patterns):
        for (before, _), (text, line) in pairwise([("", 0), *project.outline(path).strings]):
            if any(pattern.search(_unescaped(f"{before}, {text}")) for pattern in patterns):
                yield f"{path}:{line} names the changed code in a string"
                return


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", " ")


def _has(data: bytes, words: list[bytes]) -> bool:
    return any(map(data.__contains__, words))


def _folders(reach: Reach) -> set[str]:
    return {file.split("/")[-2] for file in reach.files if "/" in file and "main" in file}


def _invocation(path: str) -> str:
    """The ways in which a command line names a file: by path, as a module, or by its folder."""
    folder, _, name = path.rpartition("/")
    module = _dotted(path)
    forms = [
        rf"(?<![\w.-]){re.escape(name)}\b",
        rf"(-m *|java .*|-m[\"'],\s*[\"']){re.escape(module)}(?![\w.])",
    ]
    # In a program written on the line itself, as after `python -c` or `node -e`.
    stem = re.escape(module.rpartition(".")[2])
    if path.endswith(".py"):
        forms.append(rf"\b(from +[\w.]*|import +[\w., ]{{0,200}})\b{stem}\b")
    else:
        forms.append(rf"\b(require|import)\(\\?[\"'][./\w-]*/{stem}\\?[\"']")
    if path.endswith(".go") and folder:
        forms.append(rf"go (run|build|install) .*{re.escape(folder)}\b")
    return "|".join(forms)


def _dotted(path: str) -> str:
    return re.sub(r"^.*\b(src|java)/|(/__main__|/__init__)?\.\w+$", "", path).replace("/", ".")


def _any_of(words: set[str]) -> str:
    return "(?:" + ("|".join(map(re.escape, sorted(words))) or "(?!)") + ")"


def _first_line(text: str, patterns: list[re.Pattern[str]]) -> int:
    if not any(pattern.search(text) for pattern in patterns):
        return 0
    for number, line in enumerate(text.split("\n"), 1):
        is_inert = line.lstrip().startswith(("#", "//"))
        if not is_inert and any(pattern.search(line) for pattern in patterns):
            return number
    return 0
