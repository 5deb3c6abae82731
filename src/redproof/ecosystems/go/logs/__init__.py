"""Read what Go's tools print."""

from redproof.ecosystems.go.logs import gotest
from redproof.triage.finding import (
    DIFF_END,
    LINE,
    PATH,
    Readers,
    Rule,
    formatter,
    installer,
)

_GO_MODULE = r"missing go\.sum entry|no required module|\S+@v\S+: "  # an installer's error

READERS = Readers(
    tests=(
        gotest.read,
        gotest.read_ginkgo,
    ),
    checkers=(
        formatter(
            "gofmt",
            ".go.orig",
            r"diff (?:-u )?\S+\.go\.orig (?P<path>\S+)",
            "gofmt -d {path}",
            until=DIFF_END,
        ),
        Rule(
            "golangci-lint",
            "lint",
            ".go:",
            rf"{PATH}:{LINE}(?::\d+)?: (?P<message>.*) \((?P<rule>[a-z][a-z0-9_]+)\)$",
            command="golangci-lint run",
        ),
        Rule(
            "go",
            "build",
            ".go:",
            rf"(?:vet: )?(?=\S+\.go:){PATH}:{LINE}:\d+: (?!{_GO_MODULE})(?P<message>.*)",
            command="go vet ./...",
        ),
    ),
    wrappers=(
        installer(
            "go",
            "go",
            r"go: (?!downloading).*(?:unknown revision|invalid version|go\.mod file not"
            r"|: 404|dial tcp)"
            r"|go: updates to go\.mod needed"
            r"|.*\.go:.*(?:missing go\.sum entry|no required module|@v\S+: )",
        ),
    ),
)
