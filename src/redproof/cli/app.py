"""Assemble the commands. Their modules import the work late, so that start-up stays quick."""

import importlib
import pkgutil
from typing import Annotated

import typer

from redproof.cli import commands
from redproof.cli.completion import use_our_zsh_script
from redproof.cli.help import Command, Group

_HELP = """Find out why a test went red, and prove it by switching the failure off and on.

Exit codes: 0 done, 1 a stop, 2 bad input, 3 the breaker is tripped.

Examples:
  redproof diagnose -- pytest
  redproof heal --help
"""


def build_app() -> typer.Typer:
    app = typer.Typer(
        help=_HELP,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    _use_our_help(app)
    use_our_zsh_script()
    return app


def _use_our_help(app: typer.Typer) -> None:
    app.info.cls = Group
    for command in app.registered_commands:
        command.cls = Command
    for group in app.registered_groups:
        assert group.typer_instance
        _use_our_help(group.typer_instance)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"redproof {version('redproof')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
