"""Test runners whose failure is one recognisable line."""

from redproof.triage.finding import LINE, PATH, Rule

RULES = (
    Rule(
        "dotnet",
        "test",
        "Failed ",
        r" {0,4}Failed (?P<test>[\w.+]+(?:\(.*\))?) \[[^\]]+\]$",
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
        "ginkgo",
        "test",
        "[FAIL] ",
        r"  \[FAIL\] (?P<test>.*\[(?:It|BeforeEach|AfterEach)\].*)",
        until=r"  \[|\S|$",
    ),
    Rule(
        "playwright",
        "test",
        " › ",
        rf" +\d+\) (?:\[[^\]]+\] › )?{PATH}:{LINE}:\d+ › (?P<test>.+?)[ ─]*$",
        until=r" +\d+\) | +\d+ failed|\S",
        needs=" failed",
        command="npx playwright test {path}:{line}",
    ),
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
