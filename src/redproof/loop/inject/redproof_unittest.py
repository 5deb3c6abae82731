"""Record what unittest's runner does, and so Django's. See redproof_events.py."""

from __future__ import annotations

import os

TYPE_CHECKING = False  # importing typing would slow every process of the run
if TYPE_CHECKING:
    from typing import Any

events = __import__("redproof_events")

_EVENTS = {
    "startTest": "started",
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addSubTest": "",
}


def _listen(result: Any, method: str, session: Any) -> None:
    original = getattr(result, method)

    def listening(test: Any, *details: Any) -> Any:
        event, part = _EVENTS[method], test
        if method == "addSubTest":
            part, event = details[0], "failed" if details[1] else "passed"
        test_case = getattr(part, "test_case", part)  # a skipped subtest comes by itself
        fields = {"test": test_case.id()}
        if part is not test_case:
            fields["subtest"] = part.id()[len(fields["test"]) :].strip()
        if event == "failed" and details:
            kind, error, _ = details[-1]
            fields["error"] = f"{kind.__name__}: {_text(error)}"[: events.MAX_ERROR]
        # These stand in for a fixture or a module that broke, which the output tells of.
        if type(test).__name__ not in ("_ErrorHolder", "_FailedTest"):
            session.record(event, **fields)
        return original(test, *details)

    setattr(result, method, listening)


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _attach(module: Any) -> None:
    run = module.TextTestRunner.run

    def recorded_run(runner: Any, suite: Any) -> Any:
        session = events.Session.open("unittest")
        if session is None:
            return run(runner, suite)
        make_result = runner._makeResult

        def make_recorded_result() -> Any:
            result = make_result()
            for method in _EVENTS:
                if hasattr(result, method):
                    _listen(result, method, session)
            return result

        runner._makeResult = make_recorded_result
        session.record("session", folder=os.getcwd(), stops_at_failure=bool(runner.failfast))
        try:
            result = run(runner, suite)
            session.record("finished")
            return result
        finally:
            del runner._makeResult
            session.close()

    module.TextTestRunner.run = recorded_run


events.after_import["unittest.runner"] = _attach
