"""The plain data that describes an ecosystem. Patterns match a whole file or program name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Vendoring:
    """An installer that keeps its packages in the tree."""

    program: str
    manifest: str
    paths: tuple[str, ...]  # from the manifest's folder
    settings: str | None = None  # a file among them that may spell out the tree's path


@dataclass(frozen=True, kw_only=True)
class Build:
    """A tool whose work a checkout keeps between runs. See loop/warm.py."""

    file: str  # that shows a project to use it
    # Its work, among what is untracked:
    folders: tuple[str, ...] = ()  # by name
    mark: str | None = None  # folders that hold this file
    suffixes: tuple[str, ...] = ()  # single files
    # It notices edits to files with these suffixes. None: it notices every change by itself.
    follows: tuple[str, ...] | None = None
    unless: str | None = None  # for `git grep -E`: in a project that has this, it follows none
    durable: tuple[str, ...] = ()  # the files and folders that outlast any other change
    # Removed from its folders after each run, as globs:
    results: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # the compiled programs among these
    serves_any_command: bool = False  # it notices other options and variables too


@dataclass(frozen=True, kw_only=True)
class Ecosystem:
    suffixes: tuple[str, ...]  # of its source files
    manifests: tuple[str, ...] = ()  # files that declare dependencies
    locks: tuple[str, ...] = ()  # files that pin their versions
    test_files: tuple[str, ...] = ()
    litter: tuple[str, ...] = ()  # what its tools leave about, as in .gitignore
    launchers: tuple[str, ...] = ()  # programs that run the command in their arguments
    test_tools: tuple[str, ...] = ()  # how commands start that call a runner out of sight
    checks: tuple[str, ...] = ()  # how commands start that only look at the code
    builders: tuple[str, ...] = ()  # and those that only build it
    # How the commands of a CI job start. See replay/roles.py.
    installs: tuple[str, ...] = ()  # those that install the project's packages
    tool_installs: tuple[str, ...] = ()  # those that install or choose a tool for the whole machine
    system_switches: tuple[str, ...] = ()  # options and variables that make an install global
    publishes: tuple[str, ...] = ()
    # Patterns in which NAME stands for a program:
    not_found: tuple[str, ...] = ()  # errors that say there is none
    starts: tuple[str, ...] = ()  # code that starts it, or looks for it
    # What git ignores, by its name. See loop/ignored.py.
    environments: tuple[str, ...] = ()  # folders of installed packages, which a toolchain provides
    environment_marks: tuple[str, ...] = ()  # what shows that a folder of any name is one
    generated: tuple[str, ...] = ()  # what an install makes, and no run can do without
    outputs: tuple[str, ...] = ()  # what a build makes of today's source
    output_marks: tuple[str, ...] = ()  # files that show a folder of any name to be that
    builds: tuple[Build, ...] = ()
    vendored: Vendoring | None = None
    # What a patch may see. See loop/sandbox.py and loop/variables.py.
    variables: tuple[str, ...] = ()  # harmless ones that locate or tune its tools, as globs
    root_variables: tuple[str, ...] = ()  # those that name an installation
    registry_variables: tuple[str, ...] = ()
    home_folders: tuple[str, ...] = ()  # its tools and packages in the home folder
    interpreters: tuple[str, ...] = ()  # programs that may be links into an installation
    global_installs: tuple[str, ...] = ()  # commands that change the machine's own packages
    # The parts below are named from the ecosystem's package, and loaded on first use.
    logs: str | None = None  # a `triage.finding.Readers`
    reports: tuple[str, ...] = ()  # functions that are a `triage.reports.source.ReportReader`
    runners: tuple[str, ...] = ()  # modules that have a `runner.Runner` as RUNNER
    wrapper: str | None = None  # a `wrapper.Wrapper`
    carrier: str | None = None  # `module:NAME`, a `carrier.Carrier`
    formats: str | None = None  # `module:NAME`, a `packages.Formats`
    packages: str | None = None  # `module:Class`, a `loop.packages.Packages`
    tool: str | None = None  # `module:NAME`, a `tools.Tool`
    toolchain: str | None = None  # `module:Class`, a `loop.toolchain.Toolchain`
