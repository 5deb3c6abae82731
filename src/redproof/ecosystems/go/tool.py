"""The Go toolchain."""

from datetime import date

from redproof.ecosystems.tools import NUMBERS, Cadence, Sign, Tool, is_at_least

TOOL = Tool(
    name="go",
    title="Go",
    aliases=("golang",),
    cadence=Cadence((1, 8), date(2017, 2, 1), 182.5),
    install="go install golang.org/dl/go{series}.1@latest && go{series}.1 download",
    programs=("go", "gofmt"),
    question="version",
    answer=rf"go version go({NUMBERS})[ -].*\s*",
    versioned="go1.*",
    homes=(
        ("HOME", "~", "sdk/go*/bin"),
        ("GOPATH", "~/go", "pkg/mod/golang.org/toolchain@*/bin"),
        ("GOMODCACHE", "~/go/pkg/mod", "golang.org/toolchain@*/bin"),
    ),
    variables={"GOTOOLCHAIN": "local", "GOROOT": None},
    pins={".go-version": rf"^({NUMBERS})", "go.mod": rf"^toolchain\s+go({NUMBERS})"},
    ranges={"go.mod": rf"^go\s+({NUMBERS})"},
    allows=is_at_least,
    action=r"setup-go\b",
    input="go-version",
    logged=(rf"go version go({NUMBERS})",),
    signs=(
        Sign(rf"requires [gG]o (?:>= )?({NUMBERS})"),
        Sign(r"link: \S+: invalid reference to \S+", until=(1, 22)),
    ),
)
