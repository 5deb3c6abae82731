"""Every test runner that we can read."""

from redproof.loop.runners import (
    cargo,
    dotnet,
    go,
    gradle,
    jest,
    maven,
    minitest,
    mocha,
    node,
    phpunit,
    pytest,
    rspec,
    unittest,
    vitest,
)
from redproof.loop.runners.base import Runner

RUNNERS: tuple[Runner, ...] = (
    pytest,
    unittest,
    jest,
    vitest,
    mocha,
    node,
    go,
    cargo,
    maven,
    gradle,
    rspec,
    minitest,
    phpunit,
    dotnet,
)
