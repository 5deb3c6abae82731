"""Go."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".go",),
    manifests=(r"go\.(mod|work)",),
    locks=(r"go\.mod", r"go(\.work)?\.sum"),
    test_files=(r".*_test\.go",),
    generated=(r"go\.work",),
    variables=("GOPATH", "GOFLAGS", "GOTOOLCHAIN", "GOOS", "GOARCH", "CGO_*"),
    root_variables=("GOROOT", "GOMODCACHE"),
    registry_variables=("GOPROXY",),
    home_folders=("go/pkg/mod",),
    installs=("go mod download",),
    tool_installs=("go install", "go env -w"),
    publishes=("goreleaser",),
    not_found=(r'exec: \\?"NAME\\?": executable file not found',),
    logs="logs:READERS",
    reports=("logs.events:read",),
    checks=("go vet",),
    builders=("go (build|generate)",),
    runners=("runners.gotest",),
    wrapper="wrappers:WRAPPER",
    carrier="carrying:CARRIER",
    formats="formats:FORMATS",
    packages="packages:GoModules",
    tool="tool:TOOL",
    toolchain="packages:Go",
)
