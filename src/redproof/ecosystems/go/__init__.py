"""Go."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".go",),
    manifests=(r"go\.(mod|work)",),
    locks=(r"go(\.work)?\.sum",),
    test_files=(r".*_test\.go",),
    runners=("runners.gotest",),
    toolchain="packages:Go",
)
