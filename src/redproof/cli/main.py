"""The entry point: errors become messages and exit codes here, and nowhere else."""

import io
import os
import sys


def main() -> None:
    if sys.argv[1:] == ["hook"]:  # an agent waits for this at every edit: import nothing else
        from redproof.agents import hook

        hook.run()
    _run_command()


def _run_command() -> None:
    import signal

    from redproof.cli.app import build_app
    from redproof.cli.output import show_error
    from redproof.errors import Exit, RedproofError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a pipe on Windows cannot take every character
    # As Ctrl-C does, so that checkouts and child processes are cleaned up on the way out.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _interrupt)
    try:
        build_app()(prog_name="redproof")
    except RedproofError as error:
        show_error(error)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
    except BrokenPipeError:
        # The reader has what it wanted; without this Python complains again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        show_error(RedproofError(f"{error}.", "Check the path, its permissions and free space."))
        sys.exit(Exit.BAD_INPUT)


def _interrupt(number: int, frame: object) -> None:
    raise KeyboardInterrupt
