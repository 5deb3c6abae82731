"""PHP."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".php",),
    manifests=(r"composer\.json",),
    locks=(r"composer\.lock",),
    test_files=(r".*[a-z0-9](Tests?|IT)\.php",),
    launchers=("php",),
    logs="logs:READERS",
    runners=("runners.phpunit",),
)
