"""Every reader of a tool's output: each ecosystem's, then those that belong to none."""

from functools import cache

from redproof.ecosystems.c import logs as c
from redproof.ecosystems.table import parts
from redproof.triage.finding import Readers
from redproof.triage.tools import compilers, installers, linters, runners, tap

_SHARED = Readers(
    tests=(runners.EXUNIT, *runners.RULES, tap.BAIL_OUT),
    checkers=(*linters.RULES, *compilers.RULES),
    last_resorts=(*runners.CROSSED_OUT, tap.read_unfinished),
    wrappers=(*installers.RULES, linters.read_hooks),
)


@cache
def all_readers() -> Readers:
    tables: list[Readers] = [*parts("logs"), c.READERS, _SHARED]
    return Readers(
        tests=tuple(read for table in tables for read in table.tests),
        checkers=tuple(read for table in tables for read in table.checkers),
        last_resorts=tuple(read for table in tables for read in table.last_resorts),
        wrappers=tuple(read for table in tables for read in table.wrappers),
    )
