"""Ruby."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".rb",),
    manifests=("Gemfile", r"[^/]*\.gemspec"),
    locks=(r"Gemfile\.lock",),
    test_files=(r"test_.*\.rb", r".*_(test|spec)\.rb"),
    launchers=("bundle",),
    logs="logs:READERS",
    runners=("runners.rspec", "runners.minitest"),
    toolchain="packages:Ruby",
)
