import itertools
import shutil

import pytest

from fleet_support import Hub, Site, temporal_server

_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    pytest.importorskip("temporalio")
    if not shutil.which("temporal"):
        pytest.skip("not installed: temporal")
    with temporal_server(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def site(temporal, tmp_path):
    with Hub() as hub, Site(tmp_path, temporal.address, f"fleet{next(_numbers)}", hub) as site:
        yield site
