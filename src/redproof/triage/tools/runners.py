"""Test runners whose failure is one recognisable line."""

from redproof.triage.finding import LINE, PATH, Rule

RULES = (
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
    Rule(
        "xctest",
        "test",
        ": error: ",
        rf"{PATH}:{LINE}: error: (?P<test>-\[.+?\]|\w+\.test\w+) : (?P<message>.*)",
    ),
    Rule("prove", "test", "Failed test", r"\s*# +Failed test '(?P<test>.+)'", until=r"(?!\s*#)"),
    Rule("pester", "test", "[-] ", r"\s*\[-\] (?P<test>.+?) [\d.]+m?s\b", until=r"\s*\[[-+!?]\]|$"),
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
