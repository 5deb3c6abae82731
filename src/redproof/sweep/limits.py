"""What the sweeper has spent in a UTC day, and what stops it."""

from datetime import UTC, datetime
from typing import NamedTuple

from redproof.memory.store import Memory
from redproof.memory.tokens import OverBudget, tokens_used
from redproof.model.moment import parse_time
from redproof.model.sweep import MAX_RUNS, MAX_TOKENS, State, Stop, pauses
from redproof.sweep.store import run_log


class Spent(NamedTuple):
    runs: int
    tokens: int


class Halt(NamedTuple):
    stop: Stop
    reason: str


def spent(memory: Memory, state: State, now: datetime) -> Spent:
    """By the run log and the state together, so that losing either resets nothing."""
    logged = [line for line in run_log(memory) if _same_day(line.ts or line.run_id, now)]
    ids = {line.run_id for line in logged}
    unlogged = [name for name, ts in state.beats.items() if name not in ids and _same_day(ts, now)]
    tokens = sum(max(line.tokens_estimate, 0) for line in logged)
    return Spent(len(logged) + len(unlogged), max(tokens, model_tokens(memory, now)))


def model_tokens(memory: Memory, now: datetime) -> int:
    try:
        return tokens_used(memory, now)
    except OverBudget:
        return MAX_TOKENS  # the count cannot be read, so it may be anything


def halt(memory: Memory, state: State, now: datetime) -> Halt | None:
    if paused := pauses(memory.journal()):
        said = f"{paused[-1].by} paused the sweeper at {paused[-1].ts}: {paused[-1].reason}"
        return Halt("paused", f"{said.rstrip('.')}. `redproof pause --off` starts it again.")
    used, again = spent(memory, state, now), "It looks again after midnight UTC."
    if used.runs >= MAX_RUNS:
        return Halt("run-limit", f"The sweeper has used today's {MAX_RUNS} runs. {again}")
    if used.tokens >= MAX_TOKENS:
        return Halt("token-limit", f"The sweeper has used today's {MAX_TOKENS:,} tokens. {again}")
    return None


def _same_day(text: str, now: datetime) -> bool:
    moment = parse_time(text) or parse_time(text[: len("2026-03-01")])
    return moment is not None and moment.date() == now.astimezone(UTC).date()
