"""The table of commands, read from the real command line, and a way to run one in this process."""

import io
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from typer.main import get_command

from redproof.cli.app import build_app
from redproof.cli.main import run
from support import Result


def _walk(command, name=""):
    yield name, command
    for word, child in getattr(command, "commands", {}).items():
        yield from _walk(child, f"{name} {word}".strip())


# By the words after `redproof`: "", "heal", "memory", "memory add".
EVERY = dict(_walk(get_command(build_app())))
COMMANDS = {name: command for name, command in EVERY.items() if not hasattr(command, "commands")}


def options_of(command):
    return [each for each in command.params if each.param_type_name == "option"]


class _Keyboard(io.BytesIO):
    def isatty(self):
        return True


def in_process(*words, cwd=".", stdin=None):
    """Without `stdin`, a person is at the keyboard, and says yes."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    source = _Keyboard(b"y\n") if stdin is None else io.BytesIO(stdin)
    given = patch("sys.stdin", io.TextIOWrapper(source, "utf-8"))
    built = patch("redproof.cli.app.build_app", lambda: EVERY[""])  # it takes 30 ms each time
    with chdir(cwd), given, built, redirect_stdout(out), redirect_stderr(err):
        code = run(list(words))
    return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
