"""Test runners whose failure is one recognisable line."""

from redproof.triage.finding import LINE, PATH, Rule

RULES = (
    Rule(
        "dotnet",
        "test",
        "Failed ",
        r"(?: {0,4}(?=Failed [\w.+]+(?:\(.*\))? \[)|  (?=.* m?s\]$))"
        r"Failed (?P<test>.+) \[[^\]]+\]$",
        until=r" *(?:Failed|Passed|Skipped)[ !]|$",
        message_at=2,
        command="dotnet test --filter {test}",
    ),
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
    Rule(
        "junit",
        "test",
        "JUnit ",
        r"(?: *\[\w+\] )? {2}JUnit (?:Jupiter|Vintage):(?P<test>\S.*?)(?:\(\))?$",
        until=r"(?: *\[\w+\] ?)? {0,2}(?:[^\s[]|$)",
        message_at=2,
        needs="Failures (",
    ),
    Rule(
        "ant",
        "test",
        "Testcase: ",
        r" *\[junit\] Testcase: (?P<test>\S+):\s+(?:FAILED|Caused an ERROR)",
        until=r"(?! *\[junit\] +\S)",
    ),
    Rule(
        "gradle",  # with the test-logger plug-in
        "test",
        " FAILED",
        r"(?:  Test|\w+(?:\.\w+){2,}) (?P<test>\w[^>]*?)(?:\(\))? FAILED(?: \(.*\))?$",
        until=r"\S|  Test ",
    ),
    Rule(
        "jasmine",
        "test",
        ") ",
        r"\d+\) (?P<test>.+)",
        follows=r"  Message:",
        until=r"\S",
        needs=" specs, ",
        message_at=2,
    ),
    Rule("testng", "test", "FAILED: ", r"FAILED: (?P<test>\w+)$", until="$"),
    Rule("clojure", "test", "FAIL in (", r"FAIL in \((?P<test>\S+)\)", until="$"),
    Rule("clojure", "test", "ERROR in (", r"ERROR in \((?P<test>\S+)\)", until="$"),
    Rule(
        "testthat",
        "test",
        "Failure",
        r" *(?:──|--) (?:\d+\. )?Failure(?: \(.*?\))?: (?P<test>.+?)(?: \(@.*\))?[ ─-]*$",
        until=r"\s*$",
    ),
    Rule("ava", "test", "[fail]: ", r" +✘ \[fail\]: (?P<test>.+)", limit=1),
    Rule(
        "bun", "test", "(fail) ", r"\(fail\) (?P<test>.+?)(?: \[[\d.]+m?s\])?$", before=12, limit=1
    ),
    Rule(
        "doctest",
        "test",
        ", in ",
        r'File "(?P<path>[^"]+)", line (?P<line>\d{1,9}), in (?P<test>\S+)$',
        until=r"\*{20}",
        follows="Failed example:",
        needs="Failed example:",
        message_at=2,
    ),
    Rule(
        "vitest",
        "test",
        "Error",
        r"(?P<message>\w*Error: .*)",
        above=r"⎯+ (?:Unhandled \w+|Uncaught Exception|Error) ⎯",
        until="⎯",
        needs="Unhandled Errors",
    ),
    Rule("testng", "test", " FAILED", r"(?P<test>[a-z]\w*(?:\.\w+){3,}) FAILED$"),
    Rule(
        "deno",
        "test",
        " => ",
        rf"(?P<test>\S.*) => {PATH}:{LINE}:\d+$",
        follows="error: ",
        needs="FAILED | ",
        until="$",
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
    Rule(
        "karma",
        "test",
        " FAILED",
        r"(?:Chrom|HeadlessChrom|Firefox|Safari|PhantomJS)[^()]*\([^)]*\) (?P<test>\S.*) FAILED$",
    ),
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
    Rule(
        "python",
        "test",
        "Fatal Python error",
        r".*?(?P<message>Fatal Python error: .*)",
        until="Extension modules",
        needs="pytest",
    ),
)

COVERAGE = tuple(
    Rule("coverage", "test", literal, rf"\W*(?P<message>{pattern}.*)")
    for literal, pattern in (
        ("FAIL Required", "FAIL Required test coverage"),
        (") not met", 'Jest: ".*" coverage threshold'),
        ("does not meet", "ERROR: Coverage for "),
    )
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
