"""Test runners whose failure is one recognisable line."""

from redproof.triage.finding import LINE, PATH, Rule

RULES = (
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
        r" *\d+/\d+ Test +#\d+: (?P<test>\S+) \.*\*\*\*(?P<message>Failed|Timeout|Exception: \w+)",
        until=r" +Start +\d| *\d+/\d+ Test|\d+% tests",
        command="ctest -R {test}",
    ),
    Rule("clojure", "test", "FAIL in (", r"FAIL in \((?P<test>\S+)\)", until="$"),
    Rule("clojure", "test", "ERROR in (", r"ERROR in \((?P<test>\S+)\)", until="$"),
    Rule(
        "testthat",
        "test",
        "Failure",
        r" *(?:──|--) (?:\d+\. )?Failure(?: \(.*?\))?: (?P<test>.+?)(?: \(@.*\))?[ ─-]*$",
        until=r"\s*$",
    ),
    Rule(
        "dart",
        "test",
        " [E]",
        r"[\d:]+ \+\d+ (?:~\d+ )?-\d+: (?P<test>.+) \[E\]$",
        until=r"\S",
        needs="tests failed",
    ),
    Rule(
        "swift",
        "test",
        "✘ Test ",
        rf"✘ Test (?P<test>.+?) recorded an issue .*?at {PATH}:{LINE}:\d+: (?P<message>.*)",
    ),
    Rule(
        "julia",
        "test",
        ": Test Failed at ",
        rf"(?P<test>.+): Test Failed at {PATH}:{LINE}",
        until="$",
    ),
    Rule("catch2", "test", ": FAILED:", rf"{PATH}[:(]{LINE}\)?: FAILED:$", until="$", message_at=1),
    Rule("meson", "test", " FAIL ", r" *\d+/\d+ (?P<test>\S.*?) ++FAIL +[\d.]+s +(?P<message>.*)"),
    Rule(
        "xctest",
        "test",
        ": error: ",
        rf"{PATH}:{LINE}: error: (?P<test>-\[.+?\]|\w+\.test\w+) : (?P<message>.*)",
    ),
    Rule("prove", "test", "Failed test", r"\s*# +Failed test '(?P<test>.+)'", until=r"(?!\s*#)"),
    Rule("pester", "test", "[-] ", r"\s*\[-\] (?P<test>.+?) [\d.]+m?s\b", until=r"\s*\[[-+!?]\]|$"),
    Rule(
        "sanitizer",
        "test",
        "ERROR: ",
        r".{0,20}==\d+==ERROR: (?P<message>\w+Sanitizer: \S+)",
        until=r".*==\d+==ABORTING",
        limit=60,
    ),
    Rule("bazel", "test", "FAILED in ", r"(?P<test>//\S+) +(?P<message>FAILED) in "),
)

# Many runners list their tests with ticks and crosses, whatever else they print.
CROSSED_OUT = tuple(
    Rule(
        "",
        "test",
        cross,
        rf" {{2,}}{cross} +(?P<test>\D.*?)(?: \([\d.]+ ?m?s\))?$",
        until=r" *[✓✔√✕✗✖✘]|\S|$",
    )
    for cross in "✕✗✖✘"
)

EXUNIT = Rule(
    "exunit",
    "test",
    ") test ",
    r" +\d+\) (?P<test>test .+ \([\w.]+\))$",
    until=r" {0,3}\S",
    message_at=2,
)
