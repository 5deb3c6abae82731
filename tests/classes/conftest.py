import difflib
import functools
import io
import json
import sys

import pytest
import typer

from redproof.agents import hook
from redproof.cli.app import build_app
from redproof.cli.output import show_error
from redproof.errors import RedproofError
from support import Result


@functools.cache
def command_line():
    return typer.main.get_command(build_app())


class Agent:
    """Sends hook events and runs commands in this process, as a coding agent would outside it."""

    def __init__(self, repo, temp, monkeypatch, capsys):
        self.repo, self.temp, self._monkeypatch, self._capsys = repo, temp, monkeypatch, capsys

    def _call(self, function, stdin):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        try:
            code = function()
        except RedproofError as error:
            show_error(error)
            code = error.exit_code
        except SystemExit as ended:
            code = ended.code
        return Result(code, *self._capsys.readouterr())

    def run(self, *args, stdin=""):
        return self._call(lambda: command_line()(list(map(str, args))), stdin)

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": "s1", "cwd": str(self.repo.root), **fields}

    def edit_event(self, old, new, path="app.py", **fields):
        given = {"file_path": str(self.repo.root / path), "old_string": old, "new_string": new}
        return self.event("PostToolUse", **{"tool_name": "Edit", "tool_input": given, **fields})

    def send(self, event):
        data = event if isinstance(event, bytes) else json.dumps(event)
        assert self._call(hook.main, data) == Result(0, "", "")

    def edit(self, *args, **fields):
        self.send(self.edit_event(*args, **fields))

    def stop(self, **fields):
        done = self._call(hook.main, json.dumps(self.event("Stop", **fields)))
        assert (done.code, done.err) == (0, "")
        assert not done.out or done.json["decision"] == "block"
        return done.out and done.json["reason"]

    def lines(self, prefix="redproof"):
        path = self.temp / f"{prefix}-classification-s1.jsonl"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def verdicts(self, prefix="redproof"):
        return [line["classification"] for line in self.lines(prefix)]

    def diff(self, old, new, path="elsewhere.py"):
        sides = (f"{text}\n".splitlines(keepends=True) for text in (old, new))
        return "".join(difflib.unified_diff(*sides, f"a/{path}", f"b/{path}"))

    def teach(self, name="timeout", old="r = get(url)", new="r = get(url, timeout=5)", **where):
        options = ("--diff", "-", "--rule", f"Mind the {name}.", "--json")
        done = self.run("classes", "add", name, *options, stdin=self.diff(old, new, **where))
        assert done.code == 0, done.err
        return done


@pytest.fixture
def agent(repo, tmp_path, monkeypatch, capsys):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp))
    monkeypatch.setenv("REDPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(repo.root)
    return Agent(repo, temp, monkeypatch, capsys)
