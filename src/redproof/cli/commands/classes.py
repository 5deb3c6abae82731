"""`redproof classes`: the library of failure classes that the edit hook scores fixes against."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from redproof.cli.diff_file import read_diff
from redproof.cli.output import JsonFlag, show_json
from redproof.errors import BadInput
from redproof.redact import redact
from redproof.text import count, one_line, printable

if TYPE_CHECKING:
    from redproof.agents.library import Example, FailureClass, Library

Name = Annotated[str, typer.Argument(metavar="NAME", help="The class's name or id.")]
Diff = Annotated[
    str | None, typer.Option(metavar="FILE", help="The fix, as a unified diff; - is stdin.")
]
Rule = Annotated[
    str | None, typer.Option(metavar="TEXT", help="What to do from now on, in a sentence or two.")
]
Incident = Annotated[
    str | None, typer.Option(metavar="ID", help="The incident. Its diff serves if none is given.")
]
Line = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Of several fixes in the diff, the one nearest line N."),
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Keep the kinds of fix seen, each with a rule.\n\nExample: redproof classes list",
        no_args_is_help=True,
    )
    group.command("list")(list_classes)
    for command in (add, extend, show, match, merge, bloat):
        group.command()(command)
    app.add_typer(group, name="classes")


def add(
    name: Name,
    diff: Diff = None,
    rule: Rule = None,
    incident: Incident = None,
    line: Line = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a class from a fix. The same fix in other code then matches it.

    Example:
      redproof classes add missing-timeout --diff fix.diff --rule "Give every request a timeout."
    """
    from redproof.agents.learning import curate
    from redproof.agents.scoring import KNOWN, Verdict

    library = _library()
    patch, cause = _fix(diff, incident)
    if patch is None:
        whose = f"The incident {incident} keeps no diff" if incident else "There is no fix"
        raise BadInput(f"{whose} to learn from.", "Give one with --diff FILE.")
    examples = _examples(library, patch, line)
    made = curate.new_class(name, cause if rule is None else rule, examples, patch, incident)
    with library.lock():
        if library.path(made.id).exists():
            old = library.read(made.id)
            if curate.extended(old, examples, incident, redact(made.rule)) != old:
                raise BadInput(
                    f"There is already a class {made.id}.",
                    f"Choose another name, or use `redproof classes extend {made.id}`.",
                )
            return _report(library, old, "Already there:", as_json)
        table = library.table()
        found = library.save(made)
    verdicts = (Verdict(e.language, e.signature, table.entries, table.thresholds) for e in examples)
    if twin := next((v.class_id for v in verdicts if v.classification == KNOWN), None):
        advice = f"If they are one, run `redproof classes merge {twin} {found.id}`."
        typer.echo(printable(f"The class {twin} already knows this fix. {advice}"), err=True)
    return _report(library, found, "Added", as_json)


def extend(
    name: Name,
    diff: Diff = None,
    rule: Rule = None,
    incident: Incident = None,
    line: Line = None,
    as_json: JsonFlag = False,
) -> None:
    """Give a class one more fix or incident, or new words for its rule.

    Example: git diff HEAD | redproof classes extend missing-timeout --diff -
    """
    from redproof.agents.learning import curate

    if diff is None and rule is None and incident is None:
        raise BadInput("There is nothing to add.", "Give --diff, --incident or --rule.")
    library = _library()
    patch, _ = _fix(diff, incident)
    examples = [] if patch is None else _examples(library, patch, line)
    with library.lock():
        found = library.save(curate.extended(library.find(name), examples, incident, rule))
    _report(library, found, "Extended", as_json)


def merge(
    name: Name,
    others: Annotated[
        list[str], typer.Argument(metavar="OTHER...", help="The classes to fold in.")
    ],
    rule: Rule = None,
    as_json: JsonFlag = False,
) -> None:
    """Fold classes into the first. It takes their examples, incidents, enforcement and names.

    Example: redproof classes merge missing-timeout slow-request
    """
    from redproof.agents.learning import curate

    library = _library()
    with library.lock():
        heir = library.find(name)
        folded = {found.id: found for found in map(library.find, others)}
        if heir.id in folded:
            raise BadInput(f"{heir.id} cannot be merged into itself.", "Name another class.")
        found = library.save(curate.merged(heir, list(folded.values()), rule))
        for class_id in folded:
            library.path(class_id).unlink()
    _report(library, found, "Merged into", as_json)


def list_classes(as_json: JsonFlag = False) -> None:
    """Print every class, one a line.

    Example: redproof classes list
    """
    classes = _library().every()
    if not classes and not as_json:
        print("There is no class yet. See `redproof classes add --help`.")
    width = max((len(found.id) for found in classes), default=0)
    for found in classes:
        if as_json:
            show_json(found, redacted=True)
        else:
            state = "enforced" if found.enforcement else "unenforced"
            examples = count(len(found.examples), "example")
            _say(f"{found.id:{width}}  {examples:11}  {state:10}  {one_line(found.rule, 100)}")


def show(name: Name, as_json: JsonFlag = False) -> None:
    """Print a class: its rule, incidents, enforcement and examples.

    Example: redproof classes show missing-timeout
    """
    found = _library().find(name)
    if as_json:
        show_json(found, redacted=True)
    else:
        _say(_page(found))


def match(
    diff: Annotated[str, typer.Option(metavar="FILE", help="A unified diff; - is stdin.")],
    as_json: JsonFlag = False,
) -> None:
    """Say whether each fix in a diff is KNOWN, SIMILAR or NEW.

    Example: git diff HEAD | redproof classes match --diff -
    """
    from redproof.agents.learning.fix_diff import classify_diff

    library = _library()
    library.every()  # the table passes over a class that cannot be read; a command should say so
    lines = classify_diff(library.root, read_diff(diff), library.table())
    if not lines and not as_json:
        print("The diff holds no fix.")
    for line in lines:
        if as_json:
            show_json(line)
        else:
            place = f"{line['file_path']}:{line['line']}"
            verdict = f"{line['classification']:7}  {line['score']:.2f}"
            _say(f"{verdict}  {place}  {line.get('matched_class_id', '')}".rstrip())


def bloat(as_json: JsonFlag = False) -> None:
    """Point out duplicate, sprawling and unenforced classes.

    Example: redproof classes bloat
    """
    from redproof.agents.learning.bloat import find_bloat

    library = _library()
    classes = library.every()
    findings = find_bloat(classes, library.table().thresholds)
    if not findings and not as_json:
        print(f"No bloat in {count(len(classes), 'class', 'classes')}.")
    for finding in findings:
        if as_json:
            show_json(finding)
        else:
            _say(f"{finding.kind}: {' and '.join(finding.classes)}. {finding.advice}")


def _library() -> "Library":
    from redproof.agents.library import Library

    return Library.around(Path.cwd())


def _fix(diff: str | None, incident_id: str | None) -> tuple[str | None, str]:
    """The diff to learn from, and the incident's cause."""
    from redproof.git.command import Git
    from redproof.memory.store import Memory

    patch = None if diff is None else read_diff(diff)
    if incident_id is None:
        return patch, ""
    memory = Memory.open(Git.discover(Path.cwd()))
    if (incident := memory.find(incident_id)) is None:
        raise BadInput(f"There is no record {incident_id!r}.", "See `redproof memory list`.")
    return memory.read_diff(incident) if patch is None else patch, incident.cause


def _examples(library: "Library", patch: str, line: int | None) -> list["Example"]:
    from redproof.agents.learning.curate import examples_of
    from redproof.agents.learning.fix_diff import changed_files, fixes_in

    return examples_of(fixes_in(changed_files(library.root, patch), line))


def _report(library: "Library", found: "FailureClass", done: str, as_json: bool) -> None:
    library.table()  # so that the next edit finds the signatures computed
    path = library.path(found.id).relative_to(library.root).as_posix()
    if as_json:
        show_json({"id": found.id, "path": path, "examples": len(found.examples)})
    else:
        _say(f"{done} {_page(found)}\n\nCommit {path}.")


def _page(found: "FailureClass") -> str:
    import json
    from textwrap import dedent

    enforcement = [each.command or json.dumps(each.config) for each in found.enforcement]
    lines = [
        found.id,
        f"Rule: {found.rule}",
        f"Incidents: {', '.join(found.incidents) or 'none'}",
        *(
            f"Enforced by: {each}"
            for each in enforcement or ["nothing; see `redproof rules add -h`"]
        ),
        *([f"Also called: {', '.join(found.merged)}"] if found.merged else []),
    ]
    for example in found.examples:
        signs = "-" * len(example.before) + "+" * len(example.after)
        code = dedent("\n".join(example.before + example.after)).split("\n")
        lines += ["", f"{example.path} ({example.language})"]
        lines += [f"{sign} {text}" for sign, text in zip(signs, code, strict=False)]
    return "\n".join(lines)


def _say(text: str) -> None:
    print(printable(redact(text)))
