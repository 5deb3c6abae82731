"""The plain data that describes an ecosystem. Patterns match a whole file or program name."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    suffixes: tuple[str, ...]  # of its source files
    manifests: tuple[str, ...] = ()  # files that declare dependencies
    locks: tuple[str, ...] = ()  # files that pin their versions
    test_files: tuple[str, ...] = ()
    litter: tuple[str, ...] = ()  # what its tools leave about, as in .gitignore
    launchers: tuple[str, ...] = ()  # programs that run the command in their arguments
    # The parts below are named from the ecosystem's package, and loaded on first use.
    logs: str | None = None  # a `triage.finding.Readers`
    reports: tuple[str, ...] = ()  # functions that are a `triage.reports.source.ReportReader`
    runners: tuple[str, ...] = ()  # modules that are a `runner.Runner`
    toolchain: str | None = None  # `module:Class`, a `loop.toolchain.Toolchain`
