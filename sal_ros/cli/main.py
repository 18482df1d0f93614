"""The entry point: turns whatever a user can put right into a message and an exit status."""

import sys

from sal_ros.cli.terminal import INTERRUPTED, REFUSED, prepare_process, warn
from sal_ros.errors import InputError, missing_package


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


def _refuse(message: str) -> None:
    warn(f"error: {message}")
    sys.exit(REFUSED)
