"""The files that a call would change, told from its words."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise

from redproof.agents.guard import scripts
from redproof.agents.guard.calls import MAX_PATHS, Arguments, Call, Write
from redproof.agents.guard.programs import only_handles_text

_IN_PLACE = {"--in-place", "--inplace", "--write", "--fix"}
# Elsewhere -i is an input, and -w a width.
_FORMATTERS = {"yq", "prettier", "shfmt", "gofmt", "clang-format", "autopep8", "yapf", "toml-sort"}
_EDITS_IN_PLACE = re.compile(r"--in-place|-[Eanlprsuwz0-9]*i")
_OUTPUT = ("-o", "--output", "--out", "--outfile", "--output-file", "--output-document")
_DIFF_PATH = re.compile(r'^(?:---|\+\+\+|rename from|rename to) "?([^\t\r\n"]+)', re.MULTILINE)


def writes(call: Call) -> Iterator[Write]:
    return _WRITERS.get(call.program, _by_options)(call)


def remove(call: Call) -> Iterator[Write]:
    return (Write(path, "remove") for path in call.paths(Arguments.of(call.words[1:]).operands))


def copy(call: Call) -> Iterator[Write]:
    """Also a move, and a link."""
    valued = ("-t", "--target-directory", "-m", "-S", "-e", "--exclude", "--include")
    given = Arguments.of(call.words[1:], valued)
    named = given.values("-t", "--target-directory") if call.program != "rsync" else []
    sources = call.paths(given.operands + named)
    if len(sources) < 2 or given.has("--dry-run"):
        return
    target = sources.pop()
    into = (os.path.isdir(target) or target.endswith("/")) and not given.has("-T")
    for source in sources:
        name = os.path.basename(source if call.program == "rsync" else source.rstrip("/"))
        path = os.path.join(target, name) if into else target
        if call.program == "mv":
            yield Write(source, "remove")
        if given.has("--delete"):
            yield Write(path, "remove")
        if os.path.isdir(source):
            yield Write(path)
            inside = (os.path.join(at, each) for at, _, names in os.walk(source) for each in names)
            for file in islice(inside, MAX_PATHS):
                yield Write(os.path.join(path, os.path.relpath(file, source)))
        elif call.program == "ln":
            yield Write(path)
        else:
            yield Write(path, text=call.files.read(source))


def patched(call: Call, diffs: list[str]) -> Iterator[Write]:
    for name in _DIFF_PATH.findall("\n".join(map(call.read, diffs or ["-"]))):
        yield Write(call.path(re.sub(r"^[ab]/", "", name)))


def _patch(call: Call) -> Iterator[Write]:
    given = Arguments.of(call.words[1:], ("-i", "--input", "-p", "-d", "-o"))
    if not given.has("--dry-run"):
        yield from map(Write, call.paths(given.operands[:1]))
        yield from patched(call, given.values("-i", "--input") + given.operands[1:])


def _change(call: Call) -> Iterator[Write]:
    return map(Write, call.paths(Arguments.of(call.words[1:]).operands))


def _touch(call: Call) -> Iterator[Write]:
    operands = Arguments.of(call.words[1:], ("-r", "-d", "-t")).operands
    return (Write(path, "append", "") for path in call.paths(operands))


def _tee(call: Call) -> Iterator[Write]:
    given = Arguments.of(call.words[1:])
    for path in call.paths(given.operands):
        yield Write(path, "append" if given.has("-a", "--append") else "replace", call.stdin)


def _stream_editor(call: Call) -> Iterator[Write]:
    if any(map(_EDITS_IN_PLACE.match, call.words[1:])):
        yield from _change(call)
    if not call.program.endswith("sed"):
        yield from scripts.writes(call)


def _awk(call: Call) -> Iterator[Write]:
    return _change(call) if "inplace" in call.words else iter(())


def _dd(call: Call) -> Iterator[Write]:
    return map(Write, call.paths([word[3:] for word in call.words if word.startswith("of=")]))


def _by_options(call: Call) -> Iterator[Write]:
    """Any other program is taken to read, unless an option says that it writes."""
    if only_handles_text(call) and call.program not in ("sort", "yq"):
        return
    outputs = (*_OUTPUT, "-O") if call.program == "wget" else _OUTPUT
    for option, value in pairwise([*call.words, ""]):
        name, equals, joined = option.partition("=")
        if name in outputs or re.fullmatch(r"-[a-zA-Z]{1,4}o", name):
            yield from map(Write, call.paths([joined if equals else value]))
    in_place = _IN_PLACE | ({"-i", "-w"} if call.program in _FORMATTERS else set())
    if not in_place.isdisjoint(call.words):
        yield from _change(call)


_WRITERS: dict[str, Callable[[Call], Iterator[Write]]] = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "shred", "trash", "rimraf"), remove),
    **dict.fromkeys(("cp", "mv", "ln", "install", "rsync", "scp"), copy),
    **dict.fromkeys(("truncate", "chmod", "chown", "gzip", "xz", "dos2unix", "unix2dos"), _change),
    **dict.fromkeys(("vi", "vim", "nvim", "ex", "ed", "nano", "emacs"), _change),
    **dict.fromkeys(("sed", "gsed", "perl", "ruby"), _stream_editor),
    **dict.fromkeys(("python", "node", "bun", "deno", "php"), scripts.writes),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("tee", "sponge"), _tee),
    "dd": _dd,
    "patch": _patch,
    "touch": _touch,
}
