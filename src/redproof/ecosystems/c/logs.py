"""Compilers, linkers, build tools and test runners of C and C++."""

from redproof.triage.finding import LINE, PATH, Readers, Rule, formatter

_C_FILE = r"(?=\S+\.(?:c|cc|cpp|cxx|cu|m|mm|h|hh|hpp|inc|swift|f90):)"

READERS = Readers(
    tests=(
        Rule(
            "googletest",
            "test",
            "[  FAILED  ] ",
            r"(?:\d+: )?\[  FAILED  \] (?P<test>[\w/]+\.[\w/]+).* \(\d+ ms\)$",
            opens=r"(?:\d+: )?\[ RUN ",
            message_at=2,
        ),
        Rule(
            "ctest",
            "test",
            "***",
            r" *\d+/\d+ Test +#\d+: (?P<test>\S+) \.*\*\*\*"
            r"(?P<message>Failed|Timeout|Exception: \w+|Not Run(?! \(Disabled))",
            detail=r"(?i)(.*(?:assert|error|fail|expected).*)",
            until=r" +Start +\d| *\d+/\d+ Test|\d+% tests",
            command="ctest -R {test}",
        ),
        Rule(
            "catch2",
            "test",
            ": FAILED:",
            rf"{PATH}[:(]{LINE}\)?: FAILED:$",
            until="$",
            message_at=1,
        ),
        Rule(
            "meson", "test", " FAIL ", r" *\d+/\d+ (?P<test>\S.*?) ++FAIL +[\d.]+s +(?P<message>.*)"
        ),
        Rule(
            "sanitizer",
            "test",
            "ERROR: ",
            r".{0,20}==\d+==ERROR: (?P<message>\w+Sanitizer: \S+)",
            until=r".*==\d+==ABORTING",
            limit=60,
        ),
    ),
    checkers=(
        formatter(
            "clang-format",
            "clang-formatted",
            rf"{PATH}:{LINE}:\d+: \w+: code should",
            "clang-format --dry-run {path}",
        ),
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
        Rule(
            "configure", "build", "configure: error", r"configure: error: (?!in `)(?P<message>.*)"
        ),
    ),
    wrappers=(
        Rule("ninja", "build", "FAILED: ", r"FAILED: (?:\[code=\d+\] )?\S+\.\w+\b(?!::)", limit=4),
    ),
)
