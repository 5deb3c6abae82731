"""A Ruby script or Rails, either of which hands its arguments to Minitest."""

from collections.abc import Iterator

from redproof.ecosystems.wrapper import Command, Route, Wrapper
from redproof.shell.launchers import after


def routes(command: Command) -> Iterator[Route]:
    texts = command.texts
    is_script = after(texts, "ruby") and texts[-1].endswith(".rb")
    if is_script or (after(texts, "rails") and "test" in texts):
        yield Route(command.without())


WRAPPER = Wrapper(routes=routes)
