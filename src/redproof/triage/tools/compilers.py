"""Compilers, linkers, type checkers and the build tools around them."""

from redproof.triage.finding import LINE, PATH, Rule

_C_FILE = r"(?=\S+\.(?:c|cc|cpp|cxx|cu|m|mm|h|hh|hpp|inc|swift|f90):)"
_GO_MODULE = r"missing go\.sum entry|no required module|\S+@v\S+: "  # an installer's error

RULES = (
    Rule(
        "tsc",
        "type",
        "error TS",
        rf"\s*(?:\S+ ){{0,3}}?{PATH}[(:]{LINE}[,:]\d+(?:\):| -) "
        r"error (?P<rule>TS\d+): (?P<message>.*)",
        command="npx tsc --noEmit",
    ),
    Rule(
        "mypy",
        "type",
        ": error: ",
        rf"(?=\S+\.pyi?:){PATH}:{LINE}:(?:\d+:)? error: (?P<message>.*?)"
        r"(?:  \[(?P<rule>[\w-]+)\])?$",
        command="mypy {path}",
    ),
    Rule(
        "pyright",
        "type",
        " - error: ",
        rf"\s*{PATH}:{LINE}:\d+ - error: (?P<message>.*?)(?: \((?P<rule>report\w+)\))?$",
        until=r"(?!\s{4})",
        command="pyright {path}",
    ),
    Rule(
        "tsc",  # as a bundler passes it on
        "type",
        "Type error: ",
        r"Type error: (?P<message>.*)",
        before=1,
        until=r"[A-Za-z]",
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
    Rule(
        "msbuild",
        "build",
        "error ",
        rf"\s*(?:\d+>)?{PATH}\({LINE}(?:,\d+)?\): (?:fatal )?error (?P<rule>[A-Z]+\d+): "
        r"(?P<message>.*?)(?: \[[^\]]+proj\])?$",
        limit=1,
    ),
    Rule(
        "go",
        "build",
        ".go:",
        rf"(?:vet: )?(?=\S+\.go:){PATH}:{LINE}:\d+: (?!{_GO_MODULE})(?P<message>.*)",
        command="go vet ./...",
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
    Rule(
        "cargo", "build", "error: ", r"error: (?:could not compile|linking with|failed to run cus)"
    ),
    Rule("ninja", "build", "FAILED: ", r"FAILED: (?:\[code=\d+\] )?\S+\.\w+\b(?!::)", limit=4),
    Rule("webpack", "build", "ERROR in ", rf"ERROR in {PATH}", until="$", message_at=1),
)
