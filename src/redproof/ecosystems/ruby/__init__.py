"""Ruby."""

from redproof.ecosystems.base import Ecosystem, Vendoring

ECOSYSTEM = Ecosystem(
    suffixes=(".rb",),
    manifests=("Gemfile", r"[^/]*\.gemspec"),
    locks=(r"Gemfile\.lock",),
    test_files=(r"test_.*\.rb", r".*_(test|spec)\.rb"),
    launchers=("bundle", "ruby"),
    vendored=Vendoring(
        "bundle", "Gemfile", ("vendor/bundle", ".bundle", "Gemfile.lock"), ".bundle/config"
    ),
    variables=("GEM_HOME", "GEM_PATH", "RBENV_*"),
    home_folders=(".rbenv",),
    tool_installs=("gem (install|update)", "bundle (install|config)"),
    publishes=("gem push",),
    not_found=(r"No such file or directory - NAME(?![\w/.+-])",),
    logs="logs:READERS",
    runners=("runners.rspec", "runners.minitest"),
    wrapper="wrappers:WRAPPER",
)
