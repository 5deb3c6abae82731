"""Maven, Gradle, javac, kotlinc and sbt."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import islice

from redproof.model.triage import Kind
from redproof.triage.finding import LINE, PATH, Finding, Readers, Rule
from redproof.triage.log import Log

_SUREFIRE = re.compile(
    r"(?:.{0,40}(?:\[ERROR\]|\[error\]|^Error:) *+)?+(?!Tests run:)(?P<name>\S.*?)"
    r"(?<! ) ++(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!"
)
SUREFIRE_CLASS = re.compile(r".{0,60}Tests run: \d.* -?- in (?P<owner>[\w$.]+)$")
_METHOD_FIRST = re.compile(r"(?P<method>.+)\((?P<owner>[\w$*]+(?:\.[\w$*]+)+)\)$")
_BARE_METHOD = re.compile(r"\w+(?:[(\[{].*)?")
_INNER_FRAME = re.compile(r"\s+at ([\w.]+\$[\w$]+)\.(\w+)\(")
_SUREFIRE_END = re.compile(r"\[(?:INFO|ERROR|WARNING)\]|Running |Tests run:|Results ?:|.*<<< ")
_STACK = re.compile(r"\s+at ")
_RESULTS = re.compile(r"(?:\[ERROR\] )?(?:Failures|Errors|Failed tests|Tests in error): *(.*)")
_RESULTS_END = re.compile(r"(?:\[\w+\] )?(?:Tests run:|Flakes:|Flaked tests|Errors:|Tests in e)")
_RESULT = re.compile(
    r"(?:\[ERROR\] |Failed tests: )? {2}(?!Run \d)"
    r"(?P<test>[\w$*]+(?:[.>][\w$*]+)+|[\w*]+\([\w.$*]+\))"
    r"(?::(?P<line>\d{1,9}))?\S* ?(?:» )?(?P<message>.*)"
)
_FLAKES = re.compile(r"(?:\[WARNING\] )?(?:Flakes|Flaked tests): *$")
_TOTALS = re.compile(r"(?:\[\w+\] )?Tests run:")
_GRADLE_TEST = re.compile(r"(?!> Task)(?P<owner>\S.*?) > (?P<name>.+) FAILED$")
_GRADLE_NAME = re.compile(
    r"(?P<method>(?:[\w$]+\.)+\w+)(?:[(\[].*)?|(?P<owner>(?:[a-z]\w*\.)*[A-Z][\w$]*)\..*"
)
_GRADLE_END = re.compile(r"\S")
_WENT_WRONG_END = re.compile(r"\* Try:|\* Exception is|={20}")
_TASK_FAILED = re.compile("Execution failed for task")
_SYMBOL = r"(?:\[ERROR\])? +symbol: +(.*)"
_GOAL = re.compile(r"\[ERROR\] (?P<message>(?:Failed to execute goal|Plugin \S+ or one of) .*)")
_GOAL_END = re.compile(r"(?!\[ERROR\])|\[ERROR\] To see the full")
_TASK_KINDS: tuple[tuple[str, Kind], ...] = (
    (r"could not (?:be )?resolve|could not (?:find|transfer) artifact", "dependency"),
    (r"spotless|format|ktfmt", "format"),
    (r"checkstyle|pmd|spotbugs|findbugs|lint|detekt|enforcer|license", "lint"),
    (r"surefire|failsafe|failing tests|test'", "test"),
)


def read_surefire(log: Log) -> Iterator[Finding]:
    flakes = " ".join(
        log.text(range(index, log.until(index, _TOTALS)), 200)
        for index, _ in islice(log.grep("Flake", _FLAKES), 100)
    )
    flaky = set(re.findall(r"\w+", flakes))  # they failed, and passed when run again
    listed = dict(_listed(log))
    listed_at = {_method(match["test"]): index for index, match in listed.items()}
    methods = set()
    headings = [(at, found["owner"]) for at, found in log.grep("- in ", SUREFIRE_CLASS)]
    for index, match in log.grep("<<< ", _SUREFIRE) if log.has("<<< ") else ():
        above = bisect(headings, (index, ""))
        owner = headings[above - 1][1] if above else ""
        methods.add(method := _method(qualified(match["name"], owner)))
        if method in flaky and method not in listed_at:
            continue
        span = range(index, log.until(index, _SUREFIRE_END, 80))
        test = qualified(match["name"], _nested(log, span, owner, method))
        message = log.text(range(index + 1, min(log.until(index, _STACK), span.stop)))
        also = (listed_at[method],) if method in listed_at else ()
        yield _test("maven", log, test, span, message, also)
    for index, match in listed.items():
        if _method(match["test"]) not in methods:
            span = range(index, index + 1)
            yield _test("maven", log, qualified(match["test"]), span, match["message"], ())


def _listed(log: Log) -> Iterator[tuple[int, re.Match[str]]]:
    for word in ("Failures:", "Errors:", "Failed tests:", "Tests in error:"):
        for start, _ in log.grep(word, _RESULTS) if log.has("Tests run:") else ():
            for index in range(start, log.until(start, _RESULTS_END)):
                if match := _RESULT.match(log.lines[index]):
                    yield index, match


def qualified(name: str, owner: str = "") -> str:
    """With JUnit 5, Surefire 2 prints a bare method, below a line that names its class."""
    if match := _METHOD_FIRST.match(name):
        return f"{match['owner']}.{match['method']}"
    return f"{owner}.{name}" if owner and _BARE_METHOD.fullmatch(name) else name


def _nested(log: Log, span: range, owner: str, method: str) -> str:
    """Only the stack tells that the method is in an inner class of `owner`."""
    frames = (_INNER_FRAME.match(log.lines[index]) for index in span)
    inner = (f[1] for f in frames if f and f[2] == method and f[1].startswith(f"{owner}$"))
    return next(inner, owner)


def gradle_filter(test: str) -> str:
    """What `--tests` takes, or "". It knows classes and methods, but not their display names."""
    match = _GRADLE_NAME.fullmatch(test)
    return match["method"] or match["owner"] if match else ""


def _command(tool: str, test: str, owner: str) -> tuple[str, ...]:
    if tool == "maven":
        return (
            "mvn",
            "test",
            f"-Dtest={owner}#{_method(test)}" if owner else f"-Dtest={_method(test)}",
        )
    chosen = gradle_filter(test)
    return ("./gradlew", "test", "--tests", chosen) if chosen else ()


def _method(test: str) -> str:
    return re.split(r"[(\[{]", test)[0].rpartition(".")[2]


def _test(
    tool: str, log: Log, test: str, span: range, message: str, also: tuple[int, ...]
) -> Finding:
    plain = re.split(r"[(\[{]", test)[0]
    owner = plain.rpartition(".")[0]
    file = re.escape(owner.rpartition(".")[2].partition("$")[0])
    frames = (re.search(rf"\b({file}\.\w+):(\d{{1,9}})", log.lines[i]) for i in span[1:30])
    frame = next(filter(None, frames), None) if file else None
    return Finding(
        tool=tool,
        kind="test",
        index=span.start,
        span=span,
        message=message or "failed",
        test=test,
        path=frame and frame[1],
        line=frame and int(frame[2]),
        command=_command(tool, test, owner),
        also=also,
    )


def read_gradle_tests(log: Log) -> Iterator[Finding]:
    for index, match in log.grep(" FAILED", _GRADLE_TEST):
        span = range(index, log.until(index, _GRADLE_END, 60))
        test = f"{match['owner']}.{match['name'].removesuffix('()')}"
        yield _test("gradle", log, test, span, log.text(span[1:], 1), ())


def read_builds(log: Log) -> Iterator[Finding]:
    """The build tool's last word, which names the task when nothing more exact was printed."""
    for index, match in log.grep("[ERROR] ", _GOAL):
        span = range(index, log.until(index, _GOAL_END, 30))
        yield _build("maven", index, span, match["message"])
    for index in log.having("* What went wrong:") if log.has("FAILURE: Build") else ():
        span = range(index, log.until(index, _WENT_WRONG_END, 30))
        # Lines from the other output stream often land in between.
        task = log.first(_TASK_FAILED, span)
        start = task[0] if task else span[:2][-1]
        yield _build("gradle", start, span, log.text(range(start, span.stop)))


def _build(tool: str, index: int, span: range, message: str) -> Finding:
    kinds = (kind for words, kind in _TASK_KINDS if re.search(words, message, re.IGNORECASE))
    kind: Kind = next(kinds, "build")
    return Finding(tool=tool, kind=kind, index=index, span=span, message=message)


READERS = Readers(
    tests=(
        read_surefire,
        read_gradle_tests,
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
        Rule("testng", "test", "FAILED: ", r"FAILED: (?P<test>\w+)$", until="$"),
        Rule("testng", "test", " FAILED", r"(?P<test>[a-z]\w*(?:\.\w+){3,}) FAILED$"),
    ),
    checkers=(
        Rule(
            "javac",
            "build",
            "[ERROR] ",
            rf"\[ERROR\] {PATH}:\[{LINE},\d+\] (?:error: )?(?P<message>(?!\(\w+\) \w+: ).*)",
            until=r"\[INFO\]|\[WARNING\]|\[ERROR\] \S|$",
            detail=_SYMBOL,
        ),
        Rule(
            "checkstyle",
            "lint",
            "[ERROR] ",
            rf"(?:\[ant:checkstyle\] )?\[ERROR\] {PATH}:(?:\[)?{LINE}[\d,:\]]* "
            r"(?=.*\[\w+\]$|\(\w+\) \w+: )(?P<message>.*?)(?: \[(?P<rule>\w+)\])?$",
        ),
        Rule(
            "javac",
            "build",
            ".java:",
            rf"\s*(?:\[\w+\] )?{PATH}:{LINE}: error: (?P<message>.*)",
            until=r"\S+:\d+: |\d+ errors?$|$",
            limit=8,
            detail=_SYMBOL,
        ),
        Rule(
            "kotlinc",
            "build",
            ".kt",
            rf"e: (?:file://)?{PATH}(?::|: \(){LINE}[:, \d]*\)?:? (?P<message>.*)",
        ),
        Rule(
            "scalac",
            "build",
            "[error] ",
            rf"\[error\] (?=\S+\.scala:){PATH}:{LINE}:(?:\d+:)? (?P<message>.*)",
            until=r"(?!\[error\]  )",
        ),
        Rule(
            "scalatest",
            "test",
            "*** FAILED ***",
            r"(?:\[info\] )? *- (?P<test>.+) \*\*\* FAILED \*\*\*",
            until=r"(?!(?:\[info\] )?  +[^- ])",
        ),
    ),
    wrappers=(read_builds,),
)
