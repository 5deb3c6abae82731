"""Every test runner that we can read."""

from redproof.ecosystems.dotnet.runners import dotnet
from redproof.ecosystems.go.runners import gotest as go
from redproof.ecosystems.jvm.runners import gradle, maven
from redproof.ecosystems.node.runners import builtin as node
from redproof.ecosystems.node.runners import jest, mocha, vitest
from redproof.ecosystems.php.runners import phpunit
from redproof.ecosystems.python.runners import pytest, unittest
from redproof.ecosystems.ruby.runners import minitest, rspec
from redproof.ecosystems.runner import Runner
from redproof.ecosystems.rust.runners import cargo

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
