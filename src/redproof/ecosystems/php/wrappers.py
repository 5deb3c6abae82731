"""Composer's scripts."""

from collections.abc import Iterator

from redproof.ecosystems.wrapper import Command, Route, Wrapper
from redproof.shell.launchers import after


def routes(command: Command) -> Iterator[Route]:
    texts = command.texts
    if after(texts, r"composer(?:\.phar)?") and not {"install", "update", "--"} & set(texts):
        yield Route(f"{command.without()} --")


WRAPPER = Wrapper(routes=routes)
