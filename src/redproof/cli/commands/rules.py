"""`redproof rules`: enforce the rules of the failure classes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redproof.cli.commands.classes import Name
from redproof.cli.diff_file import read_diff
from redproof.cli.output import JsonFlag, show_json
from redproof.errors import BadInput, Exit
from redproof.git.command import Git
from redproof.redact import redact, redact_fields
from redproof.text import count, decode, one_line, printable

if TYPE_CHECKING:
    from redproof.agents.learning.check import Checked


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Enforce the rules of the failure classes.\n\nExample: redproof rules check",
        no_args_is_help=True,
    )
    for command in (add, check):
        group.command()(command)
    app.add_typer(group, name="rules")


def add(
    name: Name,
    pattern: Annotated[
        str | None, typer.Option(metavar="CODE", help="An ast-grep pattern for the broken code.")
    ] = None,
    rule_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An ast-grep rule, in YAML.")
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="A test that fails on the broken code.")
    ] = None,
    diff: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The fix to try it on. Default: the class's first."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Give a class a pattern or a test that enforces its rule.

    It must fire on the broken code and not on the fixed. If not, exits 1 and stores nothing.

    Example:
      redproof rules add missing-timeout --pattern 'requests.get($URL)'
    """
    from msgspec.structs import replace

    from redproof.agents.learning import patterns, regression
    from redproof.agents.learning.fix_diff import changed_files
    from redproof.agents.library import Library

    if [pattern, rule_file, test].count(None) != 2:
        raise BadInput(
            "Give one of --pattern, --rule-file and --test.", "See `redproof rules add --help`."
        )
    config = _config(pattern, rule_file)
    if redact_fields([config, test]) != [config, test]:
        raise BadInput("This seems to hold a secret, which is never stored.", "Leave it out.")
    library = Library.around(Path.cwd())
    found = library.find(name)
    if diff is None and not found.diff:
        raise BadInput(f"The class {found.id} keeps no diff.", "Give its fix with --diff FILE.")
    patch = "\n".join(found.diff) + "\n" if diff is None else read_diff(diff)
    try:
        if test is None:
            enforcement = patterns.accept(found, config, changed_files(library.root, patch))
        else:
            enforcement = regression.accept(Git.discover(Path.cwd()), Path.cwd(), test, patch)
    except patterns.Refused as refusal:
        if as_json:
            show_json({"id": found.id, "accepted": False, "reason": str(refusal)}, redacted=True)
        raise
    with library.lock():
        found = library.read(found.id)
        if enforcement not in found.enforcement:
            library.save(replace(found, enforcement=[*found.enforcement, enforcement]))
    library.table()
    if as_json:
        show_json({"id": found.id, "accepted": True, "enforcement": enforcement})
    else:
        print("Accepted: it fires on the broken code and not on the fixed.")
        print("Run `redproof rules check` to find the same mistake elsewhere.")


def check(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Files or folders. Default: the whole tree."),
    ] = None,
    tests: Annotated[
        bool | None,
        typer.Option("--tests/--no-tests", help="Run the classes' tests. Default: if no PATH."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find code that breaks a class's rule. Exits 1 if there is any.

    Example: redproof rules check
    """
    from redproof.agents.learning import check as rules
    from redproof.agents.library import Library

    git = Git.discover(Path.cwd())
    files = rules.listed_files(git, Path.cwd(), paths or [])
    checked = rules.check(
        git, Library(git.root).every(), files, not paths if tests is None else tests
    )
    if as_json:
        show_json(checked, redacted=True)
    else:
        print(printable(redact(_describe(checked))))
    raise typer.Exit(Exit.STOP if checked.findings else Exit.DONE)


def _config(pattern: str | None, rule_file: Path | None) -> dict[str, Any]:
    from redproof.agents.learning.patterns import MAX_RULE_BYTES, read_rule
    from redproof.agents.places import read_file

    if rule_file is None:
        return {"rule": {"pattern": pattern}}
    try:
        return read_rule(decode(read_file(str(rule_file), MAX_RULE_BYTES)), str(rule_file))
    except OSError as error:
        problem = f"{rule_file} cannot be read: {error.strerror}."
        raise BadInput(problem, "Check the path.") from None


def _describe(checked: "Checked") -> str:
    lines = []
    for finding in checked.findings:
        place = f"{one_line(finding.path, 1000)}:{finding.line}: " if finding.path else ""
        lines += [
            f"{place}{finding.class_id}: {one_line(finding.rule, 400)}",
            f"    {finding.text}",
        ]
    lines += [f"{path} is too large to check." for path in checked.skipped]
    ran = f"{count(checked.patterns, 'pattern')} on {count(checked.files, 'file')}"
    found = count(len(checked.findings), "finding") if checked.findings else "No finding"
    return "\n".join([*lines, f"{found} from {ran} and {count(checked.tests, 'test')}."])
