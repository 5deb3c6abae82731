"""PHPUnit and Composer."""

import re
from collections.abc import Iterator

from redproof.triage.finding import LINE, PATH, Finding, Readers, installer, place
from redproof.triage.log import Log

_PHPUNIT_HEAD = re.compile(r"There (?:was 1|were \d+) (?:failure|error)s?:$")
_PHPUNIT_TITLE = re.compile(
    r'\d+\) (?P<test>[\w\\]+(?:::\w+)?)(?P<data> with data set (?:".*?"(?= \(|$)|\S+)|#\d+)?'
)
_PHPUNIT_END = re.compile(r"--$|FAILURES!|ERRORS!|There w(?:as|ere) \d")
_PHPUNIT_FRAME = re.compile(rf"{PATH}:{LINE}$")


def read_phpunit(log: Log) -> Iterator[Finding]:
    for start, _ in [*log.grep(" error", _PHPUNIT_HEAD), *log.grep(" failure", _PHPUNIT_HEAD)]:
        stop = log.until(start, _PHPUNIT_END, 5000)
        index = start
        while title := log.first(_PHPUNIT_TITLE, range(index, stop)):
            span = range(title[0], index := min(log.until(title[0], _PHPUNIT_TITLE), stop))
            frame = log.first(_PHPUNIT_FRAME, span)
            path, line = place(log, _PHPUNIT_FRAME, span[::-1])
            yield Finding(
                tool="phpunit",
                kind="test",
                index=span.start,
                span=span,
                message=log.text(range(span.start + 1, frame[0] if frame else span.stop), 10),
                test=title[1]["test"] + (title[1]["data"] or ""),
                path=path,
                line=line,
                command=("phpunit", "--filter", title[1]["test"].rpartition("\\")[2]),
            )


READERS = Readers(
    tests=(read_phpunit,),
    wrappers=(
        installer("composer", "could not be resolved", r"Your requirements could not be", r"\S"),
    ),
)
