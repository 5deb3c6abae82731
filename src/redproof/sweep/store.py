"""The sweeper's own state, which lives under `.git`, and its run log."""

from contextlib import suppress

import msgspec

from redproof.errors import BadInput
from redproof.memory import jsonl
from redproof.memory.state_files import RUN_LOG
from redproof.memory.store import Memory
from redproof.model.sweep import FORMAT_VERSION, LogLine, State, Watch

STATE = "sweeper.json"
LOOKED = "sweeper-looked"  # this clone's alone, so that a tick need not push
MAX_WATCHES = 20


class _Versioned(msgspec.Struct):
    version: int = FORMAT_VERSION


def load_state(memory: Memory) -> State:
    data, path = memory.read_state(STATE), memory.private / STATE
    if data is None:
        return State()
    try:
        if msgspec.json.decode(data, type=_Versioned).version > FORMAT_VERSION:
            raise BadInput(f"{path} was saved by a later redproof.", "Upgrade redproof.")
        return msgspec.json.decode(data, type=State)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(
            f"{path} is damaged: {error}.", "Delete it; open failures are then reported again."
        ) from None


def save_state(memory: Memory, state: State) -> None:
    # A line for each value, so that git stores only what changed.
    data = msgspec.json.format(msgspec.json.encode(state), indent=1) + b"\n"
    if data != memory.read_state(STATE):
        memory.write_state(STATE, data)


def watch_of(state: State, source: str, branch: str) -> Watch:
    """The state's own, added if it is new, and from now on its latest."""
    others = [each for each in state.watches if (each.source, each.branch) != (source, branch)]
    found = (each for each in state.watches if (each.source, each.branch) == (source, branch))
    watch = next(found, None) or Watch(source=source, branch=branch)
    state.watches = [*others, watch][-MAX_WATCHES:]
    return watch


def reported_watch(state: State) -> Watch | None:
    """The branch that the report is about."""
    return next((each for each in reversed(state.watches) if not each.aside), None) or next(
        reversed(state.watches), None
    )


def run_log(memory: Memory) -> list[LogLine]:
    """Headings and notes that people add are passed over. An odd field does not hide a beat."""
    lines = []
    for entry in jsonl.scan(memory.root / RUN_LOG):
        if entry.record and "run_id" in entry.record:
            line = _log_line(entry.record)
            lines += [line] if line.pattern == LogLine().pattern else []
    return lines


def _log_line(record: dict[str, object]) -> LogLine:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(record, LogLine, strict=False)
    usable = {}
    for name, value in record.items():
        with suppress(msgspec.ValidationError):
            msgspec.convert({name: value}, LogLine, strict=False)
            usable[name] = value
    return msgspec.convert(usable, LogLine, strict=False)
