"""Go."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".go",),
    manifests=(r"go\.(mod|work)",),
    locks=(r"go(\.work)?\.sum",),
    test_files=(r".*_test\.go",),
    logs="logs:READERS",
    runners=("runners.gotest",),
    toolchain="packages:Go",
)
