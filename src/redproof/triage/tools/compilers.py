"""Compilers, linkers, type checkers and the build tools around them."""

from redproof.triage.finding import LINE, PATH, Rule

_C_FILE = r"(?=\S+\.(?:c|cc|cpp|cxx|cu|m|mm|h|hh|hpp|inc|swift|f90):)"

RULES = (
    Rule(
        "clang-tidy",
        "lint",
        "-warnings-as-errors]",
        rf"{PATH}:{LINE}:\d+: error: (?P<message>.*) \[(?P<rule>[\w.-]+),\S+$",
    ),
    Rule(
        "cc",  # gcc, clang and swiftc print the same form
        "build",
        "error: ",
        rf" *{_C_FILE}{PATH}:{LINE}:(?:\d+:)? (?:fatal )?error: (?P<message>.*?)"
        r"(?: \[(?P<rule>-W[^\]]+)\])?$",
        before=1,
    ),
    Rule(
        "msbuild",
        "build",
        "error ",
        rf"\s*(?:\d+>)?{PATH}\({LINE}(?:,\d+)?\): (?:fatal )?error (?P<rule>[A-Z]+\d+): "
        r"(?P<message>.*?)(?: \[[^\]]+proj\])?$",
        limit=1,
    ),
    Rule(
        "ghc",
        "build",
        ": error:",
        rf"(?=\S+\.l?hs:){PATH}:{LINE}:[\d-]+: error:(?: \[(?P<rule>.*?)\])?",
        message_at=1,
    ),
    Rule("mix", "build", "Error) ", rf"\*\* \(\w+Error\) {PATH}:{LINE}:(?:\d+:)? (?P<message>.*)"),
    Rule(
        "latex", "build", "! ", r"! (?:\w+ (?:\w+ )?Error: |Undefined control sequence)", until="$"
    ),
    Rule("ld", "build", "undefined reference", r".*?(?P<message>undefined reference to .*)"),
    Rule("ld", "build", "Undefined symbols", r"(?P<message>Undefined symbols for .*)"),
    Rule(
        "cmake",
        "build",
        "CMake Error",
        rf"\s*CMake Error(?: at {PATH}:{LINE})?",
        until=r"\S",
        message_at=1,
    ),
    Rule("configure", "build", "configure: error", r"configure: error: (?!in `)(?P<message>.*)"),
)

# They report that something failed, and seldom what.
WRAPPERS = (
    Rule("ninja", "build", "FAILED: ", r"FAILED: (?:\[code=\d+\] )?\S+\.\w+\b(?!::)", limit=4),
)
