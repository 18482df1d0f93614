"""The command's entry point, which turns errors that a user can fix into a message and a status."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator

from sal_ros.cli.progress import showing_progress
from sal_ros.cli.terminal import INTERRUPTED, REFUSED, prepare_process, warn
from sal_ros.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from sal_ros.runtime.missing_packages import missing_package


def main() -> None:
    """Run the `sal-ros` command with the arguments in `sys.argv`."""
    prepare_process()
    try:
        with showing_progress(), _signals_as_interrupts():
            from sal_ros.cli.app import app

            app(prog_name="sal-ros")
    except Exception as error:
        if not (message := _remedy(error)):
            raise
        warn(f"error: {message}")
        sys.exit(REFUSED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


@contextlib.contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    """Treat SIGTERM and a closed terminal like Ctrl+C, so that unfinished output is removed."""

    def interrupt(*_: object) -> None:
        # `timeout` and shells send a signal twice, and the second must not cut the cleanup short.
        if not isinstance(sys.exc_info()[1], KeyboardInterrupt):
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as restoring:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if is_main and signal.getsignal(number) == signal.SIG_DFL:  # `nohup` ignores SIGHUP.
                signal.signal(number, interrupt)
                restoring.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _remedy(error: Exception) -> str | None:
    """Return the message for an error that the user can put right, or None for a fault of ours."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space."
    return missing_package(error) if isinstance(error, ModuleNotFoundError) else None
