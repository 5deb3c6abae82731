"""Record what pytest does. See redproof_events.py.

It waits for pytest to be imported instead of naming itself in PYTEST_PLUGINS, which would break
every pytest that a test starts with another path.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every process of the run
if TYPE_CHECKING:
    from typing import Any

events = __import__("redproof_events")
head_start = __import__("redproof_head_start")

# Tests to run, in order, when they are too many for a command line: base64 of zlib of JSON.
_ORDER = "REDPROOF_ORDER"


class Reporter:
    def __init__(self, config: Any, session: Any) -> None:
        self.config = config
        self.record = session.record
        self.cwd = os.getcwd()
        self.order = os.environ.get(_ORDER)
        self.files: dict[str, str] = {}
        self.paths: dict[str, str] = {}

    def name(self, nodeid: str) -> str:
        """A test's id from the folder of the run, which holds whatever the rootdir is."""
        path, separator, rest = nodeid.partition("::")
        file = self.files.get(nodeid) or f"{self.config.rootdir}/{path}"
        if file not in self.paths:
            self.paths[file] = os.path.relpath(file, self.cwd)
        if getattr(self.config.option, "dist", "") == "loadgroup" and not rest.endswith("]"):
            rest = rest.rpartition("@")[0] or rest
        return self.paths[file] + separator + self.unrepeated(rest)

    def unrepeated(self, name: str) -> str:
        """pytest-repeat numbers each try, as in `test[a-3-200]`. All are tries of `test[a]`."""
        count = getattr(self.config.option, "count", 1)
        if count == 1 or not name.endswith(f"-{count}]"):
            return name
        own = name[: -len(f"-{count}]")].rstrip("0123456789")
        return own[:-1] + "]" * own.endswith("-") if own.endswith(("[", "-")) else name

    def fields(self, nodeid: str) -> dict[str, str]:
        """Of a repeated test, pytest can be asked only for the whole function."""
        test = self.name(nodeid)
        if self.unrepeated(nodeid) == nodeid:
            return {"test": test}
        file, _, rest = test.partition("::")
        return {"test": test, "source": f"{file}::{rest.partition('[')[0]}"}

    def pytest_sessionstart(self) -> None:
        head_start.end()
        option = self.config.option
        switches = {
            "-n0": getattr(option, "numprocesses", None),
            "--randomly-dont-reorganize": getattr(option, "randomly_reorganize", None),
            "--random-order-bucket=none": getattr(option, "random_order_enabled", None)
            or str(getattr(option, "random_order_bucket", "default")).split(":")[0] != "default",
            # Coverage would take our tracer's place. A later step may need its data, though.
            "--no-cov": getattr(option, "cov_source", None) and events.is_the_whole_run(),
            "--maxfail=0": getattr(option, "maxfail", None),
        }
        self.record(
            "session",
            folder=self.cwd,
            stops_at_failure=bool(switches["--maxfail=0"]),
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
        if report.failed and str(report.longrepr).startswith("Different tests were collected"):
            # pytest-xdist files this under whichever worker came second, which is no test file.
            error = f"pytest-xdist's workers collected different tests.\n{report.longrepr}"
            self.record(
                "broken", test=".", **{**_error(report), "error": error[: events.MAX_ERROR]}
            )
        elif report.failed:
            self.record("broken", test=self.name(report.nodeid), **_error(report))

    def pytest_runtest_setup(self, item: Any) -> None:
        if sys.gettrace():
            item.repr_failure = head_start.untraced(item.repr_failure)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.record("started", **self.fields(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        fields = self.fields(report.nodeid)
        if hasattr(report, "context"):
            fields["subtest"] = _subtest(report.context)
        if report.failed:
            self.record("failed", **fields, **_error(report))
        elif report.skipped:
            self.record("skipped", **fields)
        elif report.passed and report.when == "call":
            self.record("passed", **fields)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        head_start.stop_tracing()
        stopped = exitstatus > 1 or bool(session.shouldstop or session.shouldfail)
        self.record("finished", planned=session.testscollected, stops_at_failure=stopped)


def _subtest(context: Any) -> str:
    try:
        return f"{context.msg} {context.kwargs!r}"[:500]
    except Exception:  # a value's repr is the project's code
        return "?"


def _error(report: Any) -> dict[str, Any]:
    detail = str(report.longrepr)
    crash = getattr(report.longrepr, "reprcrash", None)
    output = "\n".join(text for _, text in report.sections)
    fields = {"detail": detail[-events.MAX_ERROR :] + "\n" + output[-events.MAX_ERROR :]}
    if crash is None:
        marked = [line[1:].strip() for line in detail.splitlines() if line.startswith("E  ")]
        raised = [line for line in marked if line.partition(":")[0].endswith("Error")]
        return {**fields, "error": "\n".join(raised[-1:] or marked or [detail])[: events.MAX_ERROR]}
    import linecache

    return {
        **fields,
        "error": crash.message[: events.MAX_ERROR],
        "path": str(crash.path),
        "line": crash.lineno,
        "statement": linecache.getline(str(crash.path), crash.lineno).strip(),
    }


def _attach(module: Any) -> None:
    get_config = module.get_config

    def get_recorded_config(*args: Any, **kwargs: Any) -> Any:
        config = get_config(*args, **kwargs)
        if session := events.Session.open("pytest"):
            config.add_cleanup(session.close)
            config.pluginmanager.register(Reporter(config, session), "redproof")
        else:
            head_start.end()
        return config

    module.get_config = get_recorded_config


events.after_import["_pytest.config"] = _attach
