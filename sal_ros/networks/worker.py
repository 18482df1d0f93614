"""Runs the pretrained networks for discovery: at once offline, and in the background live."""

import functools
import os
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sal_ros.config import Config
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.errors import InputError
from sal_ros.models.boosted_trees import MODELS
from sal_ros.networks.hub import cause_of, loading, model_folder

if TYPE_CHECKING:
    from sal_ros.networks.segmenter import Segmenter

HEAD_FILE = "learned/head.safetensors"
LOW_PRIORITY = 10  # a nice value
RETRY_PAUSE = 10.0  # seconds after a failure, live
LONGEST_WAIT = 120.0  # seconds for a prediction, live, after which the networks count as hung


class Networks:
    """The pretrained networks, loaded. They take one picture at a time.

    With `is_live` they work in the background, and leave the processor to the frames first.
    """

    def __init__(self, config: Config, is_live: bool) -> None:
        self.is_live = is_live
        threads = max(config.threads - is_live, 1)
        load = functools.partial(load_segmenter, config, threads)
        self._thread = ThreadPoolExecutor(1, "networks", lower_thread_priority)
        # The runtime's further threads inherit the priority of the thread that loads it.
        self._segmenter = self._thread.submit(load).result() if is_live and threads > 1 else load()
        self._pending: Future[NetworkPrediction] | None = None
        self._failure, self._asked_at, self._failed_at = "", 0.0, 0.0

    @property
    def failure(self) -> str:
        """A sentence on why the networks do not work at present, or an empty string."""
        if self._is_busy and time.monotonic() - self._asked_at > LONGEST_WAIT:
            return f"The networks have not answered for {LONGEST_WAIT:.0f} s."
        return self._failure

    @property
    def is_free(self) -> bool:
        """True if the networks have no picture to work on, and have not just failed."""
        is_paused = self._failure and time.monotonic() - self._failed_at < RETRY_PAUSE
        return not (self._is_busy or is_paused)

    @property
    def _is_busy(self) -> bool:
        return bool(self._pending and not self._pending.done())

    def ask(
        self, color: np.ndarray, shape: tuple[int, ...], has_depth: bool, is_fine: bool
    ) -> "Future[NetworkPrediction]":
        """Request a prediction on a grid of the given shape.

        A failure is an `InputError`: live in the returned future, and otherwise raised at once.
        """
        self._asked_at = time.monotonic()
        if self.is_live:
            self._pending = self._thread.submit(self._predict, color, shape, has_depth, is_fine)
            return self._pending
        finished: Future[NetworkPrediction] = Future()
        finished.set_result(self._predict(color, shape, has_depth, is_fine))
        return finished

    def _predict(
        self, color: np.ndarray, shape: tuple[int, ...], has_depth: bool, is_fine: bool
    ) -> NetworkPrediction:
        try:
            prediction = self._segmenter.predict(color, shape, has_depth, is_fine)
        except Exception as error:  # The runtime raises many kinds.
            self._failed_at = time.monotonic()
            self._failure = f"The networks have failed: {cause_of(error)}."
            remedy = "Check the free memory and networks.*, or set learned to false."
            raise InputError(f"{self._failure} {remedy}") from error
        self._failure = ""
        return prediction


def load_segmenter(config: Config, threads: int) -> "Segmenter":
    """Load the networks that the settings name, and download those that are missing."""
    features, masks = (model_folder(config, role) for role in ("features", "masks"))
    head = Path(config.proposals.models or MODELS) / HEAD_FILE
    with loading(features):  # The extra's packages are imported only now.
        from sal_ros.networks.dinov2 import Dinov2
        from sal_ros.networks.head import Head
        from sal_ros.networks.sam import Sam
        from sal_ros.networks.segmenter import Segmenter

        backbone = Dinov2(features, threads)
    with loading(masks):
        sam = Sam(masks, threads)
    with loading(head, "Check the folder that proposals.models names."):
        return Segmenter(backbone, Head(head, threads), sam)


def lower_thread_priority() -> None:
    """Make the calling thread give way to the others. Only Linux has priorities for threads."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        priority = max(os.getpriority(os.PRIO_PROCESS, thread), LOW_PRIORITY)
        os.setpriority(os.PRIO_PROCESS, thread, priority)
