"""A log's triage, for the terminal. Nothing from the log is ever read as markup."""

from rich.text import Text

from redproof.model.triage import Failure, Triage
from redproof.text import count, one_line, printable

_LISTED = 10
_LINE_CHARS = 240


def triage_view(triage: Triage) -> Text:
    view = Text(printable(one_line(triage.source, 500)))
    view.stylize("bold")
    if triage.kind == "none":
        return view.append(f": {printable(triage.summary)}")
    view.append(f": {triage.kind} failure", "bold yellow" if triage.transient else "bold red")
    view.append(
        ", and a rerun should pass" if triage.transient else ", and no sign that a rerun would help"
    )
    view.append(f"\n  {printable(triage.summary)}\n")
    _add_failures(view, triage)
    _add_excerpt(view, triage)
    if triage.cut_off:
        view.append("\n  The log stops before the job did, so more may have failed.", "yellow")
    if triage.unread:
        view.append(f"\n  Not read: {_fit(', '.join(triage.unread))}", "yellow")
    if triage.reproduce:
        view.append("\n  Reproduce: ", "bold").append(printable(triage.reproduce))
    view.append(f"\n  Signature: {triage.signature}", "dim")
    if triage.diagnose:
        view.append("\n\n  Prove the cause:\n", "bold").append(f"    {printable(triage.diagnose)}")
    return view


def _add_failures(view: Text, triage: Triage) -> None:
    places = {failure.test: _place(failure) for failure in triage.failures}
    rows = [f"{test}  {places.get(test, '')}" for test in triage.tests]
    title = count(len(rows), "failing test")
    if not rows:
        rows = [f"{_place(f)}  {f.message}" for f in triage.failures if f.path]
        title = count(len(rows), "error")
    if rows:
        view.append(f"\n  {title}\n", "bold")
        for row in rows[:_LISTED]:
            view.append(f"    {_fit(row)}\n")
        if len(rows) > _LISTED:
            view.append(f"    and {len(rows) - _LISTED} more, which --json lists\n", "dim")


def _add_excerpt(view: Text, triage: Triage) -> None:
    width = max((len(str(line.line)) for line in triage.excerpt), default=0)
    previous = None
    for line in triage.excerpt:
        if previous is None or line.line > previous + 2:
            view.append("\n")
        view.append(f"  {line.line:>{width}} | ", "dim").append(f"{_fit(line.text)}\n")
        previous = line.line


def _place(failure: Failure) -> str:
    return f"{failure.path}:{failure.line}" if failure.path and failure.line else failure.path or ""


def _fit(text: str) -> str:
    text = printable(text).replace("\n", " ").rstrip()
    return text if len(text) <= _LINE_CHARS else text[: _LINE_CHARS - 1] + "…"
