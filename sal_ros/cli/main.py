"""The entry point: turns whatever a user can put right into a message and an exit status."""

import logging
import sys

from sal_ros.errors import InputError, missing_package
from sal_ros.libraries import configure_libraries

REFUSED = 1
INTERRUPTED = 130


def main() -> None:
    prepare_process()
    try:
        from sal_ros.cli.app import app

        app(prog_name="sal-ros")
    except InputError as error:
        _refuse(str(error))
    except OSError as error:
        _refuse(f"{error}. Check the path, its permissions and the free space.")
    except ModuleNotFoundError as error:
        _refuse(missing_package(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def prepare_process() -> None:
    configure_libraries()
    logger = logging.getLogger("sal_ros")
    logger.handlers, logger.propagate = [_ToStandardError()], False


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a progress bar redirects the stream to keep its own line.
        print(record.getMessage(), file=sys.stderr)


def _refuse(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(REFUSED)
