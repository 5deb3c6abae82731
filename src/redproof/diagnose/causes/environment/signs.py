"""Errors that point outside the checkout, and what a maintainer would try first for each."""

import re
from dataclasses import dataclass

from redproof.diagnose.causes.environment import machine
from redproof.diagnose.causes.environment.clock import EXPIRED
from redproof.diagnose.causes.environment.describe import error_of
from redproof.diagnose.causes.environment.suspects import missing
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources


@dataclass(frozen=True)
class Sign:
    says: str
    advice: str


_IN_THE_ERROR = (
    (
        r"(?i)certificate.{0,60}(expired|not yet valid)|CERT_HAS_EXPIRED",
        Sign(
            "the error says that a certificate is not valid today",
            "See its dates with `openssl x509 -noout -dates -in FILE`, renew it, and run again.",
        ),
    ),
    (
        EXPIRED.pattern,
        Sign(
            "the error says that something has expired",
            "Renew it, or give the test a fixed clock, and run again.",
        ),
    ),
    (
        r"(?i)address already in use|EADDRINUSE",
        Sign(
            "the error says that a port is taken",
            "Stop whatever listens there, or let the test choose a free port, and run again.",
        ),
    ),
    (
        r"(?i)connection refused|ECONNREFUSED|(could not|cannot|can't) connect|ENOTFOUND|EAI_AGAIN"
        r"|name or service not known|failure in name resolution|no such host"
        r"|network is unreachable",
        Sign(
            "the error says that a server cannot be reached",
            "Start the service, or restore the network, and run again.",
        ),
    ),
    (
        r"(?i)too many open files|EMFILE|no space left|ENOSPC|out of memory|cannot allocate memory",
        Sign(
            "the error says that the machine ran out of something",
            "Raise that limit, or free some room, and run again.",
        ),
    ),
    (
        r"(?i)permission denied|EACCES|operation not permitted|read-only file system",
        Sign(
            "the error says that access was refused",
            "Check the owner and mode of what it names, or run it as the user that CI has.",
        ),
    ),
    (
        r"(?i)(open|connect to) (X )?display|no display name|not a (tty|terminal)|ENOTTY",
        Sign(
            "the error asks for a display or a terminal",
            "Give it one, as with `xvfb-run` or `script -qec`, and run again.",
        ),
    ),
    (
        r"(?i)unsupported locale|ZoneInfoNotFound|no time zone found|unknown time zone",
        Sign(
            "the error names a locale or a time zone that this machine lacks",
            "Install it, as with `locale-gen` or the `tzdata` package, and run again.",
        ),
    ),
)
AS_ROOT = Sign(
    "it runs as root, whom no file is refused, and the test deals in permissions",
    "Run the command as an ordinary user.",
)
# `assert not is_expired()` quotes the code. It does not report a state of the machine.
_QUOTED_CODE = re.compile(r"\w*_\w*[a-z]\w*|\w+\(")


def sign_of(inquiry: Inquiry, sources: Sources) -> Sign | None:
    error = error_of(inquiry)
    if unset := missing(inquiry, sources, error):
        name, line = unset[0]
        return Sign(
            f"the error names `{name}`, which {line.place} reads, and it is not set",
            f"Give it a value with `redproof probe --env {name}=VALUE`.",
        )
    for test in inquiry.symptom.tests:
        error = error.replace(test, "")
    return sign_in(error) or (AS_ROOT if machine.root_may_matter(inquiry, sources) else None)


def sign_in(error: str) -> Sign | None:
    said = _QUOTED_CODE.sub("", error)
    return next((sign for pattern, sign in _IN_THE_ERROR if re.search(pattern, said)), None)
