"""A Ruby script or Rails, either of which hands its arguments to Minitest."""

from collections.abc import Iterator, Sequence

from redproof.ecosystems.wrapper import Command, Route, Wrapper
from redproof.shell.launchers import after


def runs_minitest(words: Sequence[str]) -> bool:
    is_script = after(words, "ruby") and words[-1].endswith(".rb")
    return bool(is_script or (after(words, "rails") and "test" in words))


def routes(command: Command) -> Iterator[Route]:
    if runs_minitest(command.texts):
        yield Route(command.without())


WRAPPER = Wrapper(routes=routes)
