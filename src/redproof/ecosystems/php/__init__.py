"""PHP."""

from redproof.ecosystems.base import Ecosystem, Vendoring

ECOSYSTEM = Ecosystem(
    suffixes=(".php",),
    manifests=(r"composer\.json",),
    locks=(r"composer\.lock",),
    test_files=(r".*[a-z0-9](Tests?|IT)\.php",),
    launchers=("php",),
    vendored=Vendoring("composer", "composer.json", ("vendor",)),
    installs=("composer (install|update)",),
    tool_installs=("composer (global|self-update)", "pecl install"),
    logs="logs:READERS",
    runners=("runners.phpunit",),
    wrapper="wrappers:WRAPPER",
)
