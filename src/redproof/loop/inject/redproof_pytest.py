"""Record what pytest does, one JSON object a line, in the run's folder.

This runs in the user's Python (3.8 or later) at start-up, and imports nothing of ours. It waits
for pytest to be imported instead of naming itself in PYTEST_PLUGINS, which would break every
pytest that a test starts with another path.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every process of the run
if TYPE_CHECKING:
    from typing import Any

# Set while a session is recorded, so that the sessions which it starts are not.
_RECORDING = "REDPROOF_PYTEST_RECORDING"
# Tests to run, in order, when they are too many for a command line: base64 of zlib of JSON.
_ORDER = "REDPROOF_ORDER"
_MAX_ERROR = 8000


class Reporter:
    def __init__(self, config: Any, folder: str) -> None:
        # Imported and opened now: tests replace modules, files and clocks.
        import json
        import time

        self.config = config
        self.dumps = json.dumps
        self.write = os.write
        self.getpid = os.getpid
        self.pid = os.getpid()
        self.cwd = os.getcwd()
        self.order = os.environ.get(_ORDER)
        self.files: dict[str, str] = {}
        self.paths: dict[str, str] = {}
        name = f"{folder}/pytest-{time.monotonic_ns():020}-{self.pid}.jsonl"
        self.file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def record(self, event: str, **fields: Any) -> None:
        if self.getpid() == self.pid:  # a test may fork
            line = self.dumps({"event": event, **fields}, ensure_ascii=False) + "\n"
            self.write(self.file, line.encode("utf-8", "replace"))

    def name(self, nodeid: str) -> str:
        """A test's id from the folder of the run, which holds whatever the rootdir is."""
        path, separator, rest = nodeid.partition("::")
        file = self.files.get(nodeid) or f"{self.config.rootdir}/{path}"
        if file not in self.paths:
            self.paths[file] = os.path.relpath(file, self.cwd)
        if getattr(self.config.option, "dist", "") == "loadgroup" and not rest.endswith("]"):
            rest = rest.rpartition("@")[0] or rest
        return self.paths[file] + separator + rest

    def pytest_sessionstart(self) -> None:
        option = self.config.option
        switches = {
            "-n0": getattr(option, "numprocesses", None),
            "--randomly-dont-reorganize": getattr(option, "randomly_reorganize", None),
            "--random-order-bucket=none": getattr(option, "random_order_enabled", None)
            or str(getattr(option, "random_order_bucket", "default")).split(":")[0] != "default",
            "--maxfail=0": getattr(option, "maxfail", None),
        }
        self.record(
            "session",
            targets=[str(target) for target in option.file_or_dir or ()],
            switches=[switch for switch, needed in switches.items() if needed],
        )

    def pytest_collectstart(self, collector: Any) -> None:
        self.pytest_itemcollected(collector)

    def pytest_itemcollected(self, item: Any) -> None:
        # The id of a test outside the rootdir does not lead to its file.
        self.files[item.nodeid] = str(getattr(item, "path", None) or item.fspath)

    def pytest_collection_finish(self, session: Any) -> None:
        if self.order:
            import base64
            import json
            import zlib

            wanted = json.loads(zlib.decompress(base64.b64decode(self.order)))
            items = {self.name(item.nodeid): item for item in session.items}
            session.items[:] = [items[name] for name in wanted if name in items]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.record("broken", test=self.name(report.nodeid), **_error(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.record("started", test=self.name(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self.record("failed", test=self.name(report.nodeid), **_error(report))
        elif hasattr(report, "context"):
            if report.skipped:
                self.record("subtest skipped", test=self.name(report.nodeid))
        elif report.skipped:
            self.record("skipped", test=self.name(report.nodeid))
        elif report.passed and report.when == "call":
            self.record("passed", test=self.name(report.nodeid))

    def pytest_sessionfinish(self) -> None:
        self.record("finished")


def _error(report: Any) -> dict[str, Any]:
    detail = str(report.longrepr)
    crash = getattr(report.longrepr, "reprcrash", None)
    output = "\n".join(text for _, text in report.sections)
    fields = {"detail": detail[-_MAX_ERROR:] + "\n" + output[-_MAX_ERROR:]}
    if crash is None:
        marked = [line[1:].strip() for line in detail.splitlines() if line.startswith("E  ")]
        raised = [line for line in marked if line.partition(":")[0].endswith("Error")]
        return {**fields, "error": "\n".join(raised[-1:] or marked or [detail])[:_MAX_ERROR]}
    import linecache

    return {
        **fields,
        "error": crash.message[:_MAX_ERROR],
        "path": str(crash.path),
        "line": crash.lineno,
        "statement": linecache.getline(str(crash.path), crash.lineno).strip(),
    }


def _attach(module: Any, folder: str) -> None:
    get_config = module.get_config

    def get_recorded_config(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if os.environ.get(_RECORDING) == folder:
            return config
        try:
            reporter = Reporter(config, folder)
        except OSError:
            return config
        os.environ[_RECORDING] = folder
        config.add_cleanup(lambda: os.environ.pop(_RECORDING, None))
        config.pluginmanager.register(reporter, "redproof")
        return config

    module.get_config = get_recorded_config


class _WaitForPytest:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "_pytest.config" or self.searching:
            return None
        import importlib.util

        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_attach(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    _attach(module, self.folder)

            spec.loader.exec_module = execute_and_attach
        return spec


if os.environ.get("REDPROOF_RUN") and "." not in __name__:
    sys.meta_path.insert(0, _WaitForPytest(os.environ["REDPROOF_RUN"]))
