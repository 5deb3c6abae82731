"""For Python, the values at the cause on the red side and on the green."""

import json
import re
from collections.abc import Sequence
from functools import partial

from redproof.diagnose.causes.base import Inspection
from redproof.diagnose.causes.code.hints import changed_statements
from redproof.diagnose.causes.code.units import Unit
from redproof.diagnose.experiments import Trial
from redproof.diagnose.trace import read_records
from redproof.model.diagnosis import Value
from redproof.redact import MASK

MAX_VALUES = 6
_SECRET = re.compile(r"passw|secret|token|credential|api_?key|private_?key", re.IGNORECASE)
_ADDRESS = re.compile(r" at 0x[0-9a-f.]+|\.\.\.[0-9a-fx]+(?=>)")
_DEFINITION = re.compile(r"<(module|function|class) ")

Call = dict[str, str]


def watch(unit: Unit) -> Inspection | None:
    green, red = changed_statements(unit)
    statements = [*red, *green]
    if not unit.file.path.endswith(".py") or unit.difference.kind != "lines" or not statements:
        return None
    first = statements[0]
    names = {name[-1] for s in statements for name in s.defines if name[0] == "name"}
    names |= {use[0][-1] for s in statements for use in s.uses if use[0][0] == "name"}
    function = first.scope.rpartition(".")[2] or "<module>"
    options = {"path": unit.file.path, "function": function, "names": sorted(names - {"self"})}
    place = first.scope or unit.file.path
    return Inspection({"redproof_values": json.dumps(options)}, partial(_read, place))


def _read(place: str, red: Trial, green: Trial) -> tuple[Value, ...]:
    return compare(place, _calls(red), _calls(green))


def _calls(trial: Trial) -> list[Call]:
    return [
        {name: _ADDRESS.sub("", text) for name, text in call.items()}
        for record in read_records(trial.outcome.folder, "values-*.json", list[Call])
        for call in record
    ]


def compare(place: str, red: Sequence[Call], green: Sequence[Call]) -> tuple[Value, ...]:
    """The first call in which the sides differ: what differs first, then what it worked on."""
    pairs = list(zip(red, green, strict=False))
    if not pairs:  # only one side has the function, and its last call is where it ended
        pairs = [(red[-1] if red else {}, green[-1] if green else {})]
    on_red, on_green = next(((a, b) for a, b in pairs if a != b), pairs[-1])
    values = [
        Value(place, name, *(_shown(name, side.get(name)) for side in (on_red, on_green)))
        for name in sorted(
            {*on_red, *on_green}, key=lambda n: (on_red.get(n) == on_green.get(n), n)
        )
    ]
    if on_red == on_green:
        return ()
    return tuple(value for value in values if _tells(value))[:MAX_VALUES]


def _tells(value: Value) -> bool:
    return value.red != value.green or not _DEFINITION.match(value.red or "")


def _shown(name: str, text: str | None) -> str | None:
    return MASK if text and _SECRET.search(name) and text[0] in "b'\"" else text
