"""Find the call of the runner that a command ends with, looking through wrappers.

A step that fails hides those after it, and a rerun that passes would start them. So tests are
rerun and excused only where we can see that they come last.
"""

import re
from collections.abc import Iterator

from redproof.ecosystems.runner import Runner
from redproof.ecosystems.site import Site, joined
from redproof.ecosystems.table import gathered, wrappers
from redproof.ecosystems.wrapper import Command
from redproof.shell.checks import only_checks
from redproof.shell.launchers import launched
from redproof.shell.steps import Step, steps
from redproof.text import one_line

MAX_DEPTH = 5

# Steps that run no tests, and do no harm when a rerun repeats them.
_PREPARES = r"cd|export|unset|set|umask|ulimit|echo|mkdir|rm|touch|(source|\.) \S+/activate"
_IS_PREPARATION = re.compile(rf"(\S*/)?({'|'.join([_PREPARES, *gathered('builders')])})( |$)")


class NotLast(Exception):
    """Says why the tests are not known to be the last thing that the command does."""


def last_call(line: str, runner: Runner, site: Site, output: str) -> list[str]:
    """Its words. Raises NotLast."""
    every = list(_unwrapped(line, site.subfolder, site, output, 0))
    for step in every:
        words = [word.text for word in step.commands[0]]
        is_call = runner.find(words) is not None or runner.is_itself(words, site, output)
        if is_call and step is every[-1] and len(step.commands) == 1:
            return words
        if is_call and len(step.commands) == 1:
            raise NotLast(f"`{one_line(every[every.index(step) + 1].text, 60)}` follows the tests")
        if not _only_prepares(step, words):
            raise NotLast(f"redproof cannot tell what else `{one_line(step.text, 60)}` runs")
    raise NotLast(f"the command does not call {runner.name}")


def _unwrapped(line: str, folder: str, site: Site, output: str, depth: int) -> Iterator[Step]:
    every = steps(line)
    if every is None or depth > MAX_DEPTH:
        raise NotLast(f"redproof cannot tell what `{one_line(line, 60)}` runs")
    for step in every:
        words = step.commands[0]
        command = Command(line, words, folder, site, output)
        if command.texts[:1] == ["cd"]:
            folder = joined(folder, words[-1].text)
        is_open = words and not step.commands[1:] and (step is every[-1] or not only_checks(step))
        scripts = (each.script(command) for each in wrappers() if is_open)
        if script := next(filter(None, scripts), None):
            yield from _unwrapped(script.line, script.folder, site, output, depth + 1)
        else:
            yield step


def _only_prepares(step: Step, words: list[str]) -> bool:
    spellings = (" ".join(each) for each in (words, launched(words)))
    is_known = only_checks(step) or any(map(_IS_PREPARATION.match, spellings))
    return len(step.commands) == 1 and is_known
