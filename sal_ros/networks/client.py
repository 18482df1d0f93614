"""The networks, in a process of their own: they change nothing in ours, and may die alone."""

import contextlib
import os
import subprocess
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import numpy as np

from sal_ros.config import Config
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.errors import InputError
from sal_ros.libraries import start_module
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks.hub import KINDS, model_folder, require_extra
from sal_ros.networks.wire import receive, send

HEAD_FILE = "learned/head.safetensors"
RESTART_PAUSE = 10.0  # seconds
LONGEST_WAIT = 120.0  # seconds for an answer, live, after which the process counts as hung
_ENVIRONMENT = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "TRANSFORMERS_VERBOSITY": "error",
    "OMP_WAIT_POLICY": "PASSIVE",  # Threads that spin take ten times as long on a busy machine.
    # glibc would fetch each large tensor afresh from the system.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}


def model_folders(config: Config) -> list[Path]:
    """Downloads those that are missing."""
    require_extra()
    return [
        model_folder(getattr(config.networks, role), KINDS[role]) for role in ("features", "masks")
    ]


class Networks:
    """They take one picture at a time. `is_live` leaves the processor to the frames first."""

    def __init__(self, config: Config, is_live: bool) -> None:
        head = Path(config.proposals.models or MODELS) / HEAD_FILE
        files, threads = [*model_folders(config), head], max(config.threads - is_live, 1)
        self._arguments = [*(each.absolute() for each in files), threads, *["--live"] * is_live]
        self.is_live = is_live
        self.failure = ""  # what ended the last process, until another has answered
        self._answer: Future[NetworkPrediction] | None = None
        self._asked_at = self._failed_at = 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self.close: Callable[[], object] = lambda: None
        self._start()

    @property
    def is_free(self) -> bool:
        if self._answer and not self._answer.done():
            if time.monotonic() - self._asked_at > LONGEST_WAIT:
                self.close()
            return False
        return not self.failure or time.monotonic() - self._failed_at > RESTART_PAUSE

    def ask(self, color: np.ndarray, shape: tuple[int, ...]) -> "Future[NetworkPrediction]":
        """For a verdict on a grid of that shape. If they fail, the future has an `InputError`."""
        if not self._process:
            self._start()
        self._answer, self._asked_at = Future(), time.monotonic()
        question = self._answer, color, np.array(shape)
        threading.Thread(target=self._exchange, args=question, daemon=True).start()
        return self._answer

    def _start(self) -> None:
        self._process = start_module(
            "sal_ros.networks.server",
            self._arguments,
            _ENVIRONMENT | os.environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.close = weakref.finalize(self, _end, self._process)

    def _exchange(self, answer: "Future[NetworkPrediction]", *question: np.ndarray) -> None:
        process, reply = self._process, [np.array("their process has ended")]
        assert process and process.stdin and process.stdout
        with contextlib.suppress(OSError, ValueError):  # It may have left a reason.
            send(process.stdin, *question)
        with contextlib.suppress(EOFError, OSError, ValueError):
            reply = receive(process.stdout)
        if len(reply) == len(NetworkPrediction._fields):
            self.failure = ""
            answer.set_result(NetworkPrediction(*reply))
            return
        self.close()
        self._process, self._failed_at = None, time.monotonic()
        self.failure = f"The networks have failed: {str(reply[0]).rstrip('.')}."
        remedy = "Check the free memory and the models under networks.*, or leave out learned."
        answer.set_exception(InputError(f"{self.failure} {remedy}"))


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with contextlib.suppress(OSError), process:  # This closes the pipes, and waits.
        pass
