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
from redproof.redact import MASK, redact, suggests_a_secret

MAX_VALUES = 6
MAX_VALUE_CHARS = 100
_MIN_SECRET_CHARS = 4
_QUOTED = re.compile(r"""(['"])(.+?)\1""")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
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
    if on_red == on_green:
        return ()
    names = sorted({*on_red, *on_green}, key=lambda n: (on_red.get(n) == on_green.get(n), n))
    values = [Value(place, name, on_red.get(name), on_green.get(name)) for name in names]
    secrets = _secrets_in(values)
    return tuple(
        Value(place, v.name, _shown(v, v.red, secrets), _shown(v, v.green, secrets))
        for v in values
        if _tells(v)
    )[:MAX_VALUES]


def _tells(value: Value) -> bool:
    return value.red != value.green or not _DEFINITION.match(value.red or "")


def _is_secret(value: Value, text: str) -> bool:
    """A length or a flag is no secret, whatever it is called."""
    name = value.place.rpartition(".")[2] if value.name == "(result)" else value.name
    return suggests_a_secret(name) and bool(_QUOTED.search(text))


def _secrets_in(values: Sequence[Value]) -> list[str]:
    """Other values may be built from them, as a URL is."""
    texts = [t for v in values for t in (v.red, v.green) if t and _is_secret(v, t)]
    found = {quoted[2] for text in texts for quoted in _QUOTED.finditer(text)}
    return sorted((each for each in found if len(each) >= _MIN_SECRET_CHARS), key=len, reverse=True)


def _shown(value: Value, text: str | None, secrets: Sequence[str]) -> str | None:
    if text is None or _is_secret(value, text):
        return text and MASK
    for secret in secrets:
        text = text.replace(secret, MASK)
    text, half = redact(text), MAX_VALUE_CHARS // 2
    return text if len(text) <= MAX_VALUE_CHARS else f"{text[:half]}…{text[-half:]}"
