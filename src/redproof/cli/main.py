"""The entry point: errors become messages and exit codes here, and nowhere else."""

import gc
import io
import os
import sys

TYPE_CHECKING = False  # importing typing would slow the edit hook
if TYPE_CHECKING:
    from collections.abc import Callable


def main() -> None:
    if sys.argv[1:] == ["hook"]:  # an agent waits for this at every edit: import nothing else
        from redproof.agents import hook

        hook.run()
    _prepare_process()
    # Every test run waits for this, and building the other commands takes as long as all it does.
    if sys.argv[1:2] == ["run"]:
        from redproof.cli import running

        if given := running.plain_arguments(sys.argv[2:]):
            sys.exit(_translated(lambda: running.run_tests(*given)))
    code = run()
    gc.freeze()  # or Python would search all that a diagnosis has parsed for garbage as it exits
    sys.exit(code)


def run(words: list[str] | None = None) -> int:
    """Run one command line, by default this process's own, and return its exit code."""
    return _translated(lambda: _parse_and_run(words))


def _parse_and_run(words: list[str] | None) -> int:
    import typer

    from redproof.cli.app import build_app
    from redproof.cli.usage import show_usage_error
    from redproof.errors import Exit

    try:
        return int(build_app()(words, prog_name="redproof", standalone_mode=False) or Exit.DONE)
    except typer.TyperException as error:
        show_usage_error(error)
        return Exit.BAD_INPUT
    except typer.Abort:  # Ctrl-C at a question
        return Exit.INTERRUPTED


def _translated(command: "Callable[[], int]") -> int:
    from redproof.errors import Exit, RedproofError

    try:
        return command()
    except RedproofError as error:
        problem = error
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader has what it wanted; without this Python complains again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.DONE
    except OSError as error:
        problem = RedproofError(f"{error}.", "Check the path, its permissions and free space.")
    from redproof.cli.output import show_error

    show_error(problem)
    return problem.exit_code


def _prepare_process() -> None:
    import signal

    gc.set_threshold(20_000)  # imports and parsing make many objects, and little garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a pipe on Windows cannot take every character
    # As Ctrl-C does, so that checkouts and child processes are cleaned up on the way out.
    for name in ("SIGTERM", "SIGHUP"):
        # Under nohup, the hang-up is meant to be ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), _interrupt)
    sys.unraisablehook = _interrupt_again


def _interrupt(number: int, frame: object) -> None:
    raise KeyboardInterrupt


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an interrupt that lands in a finaliser, or in a hook around a fork."""
    import signal
    import threading

    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(lost)
