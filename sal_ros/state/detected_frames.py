"""Hands the first detected frame after a given stamp to threads that wait for it."""

import dataclasses
import threading
from collections import defaultdict
from concurrent.futures import Future, wait
from typing import NamedTuple

from sal_ros.data.result import Result
from sal_ros.errors import InputError

MOST_PIXELS = 2_000_000  # of a camera's kept frames: six of 640x480, two of 1280x720, at least one
MOST_WAITING = 16  # requests
LONGEST_TIMEOUT = 3600  # seconds


class _Request(NamedTuple):
    newer_than_ns: int
    camera_name: str | None

    def accepts(self, camera_name: str, stamp_ns: int) -> bool:
        is_new = not self.newer_than_ns or stamp_ns > self.newer_than_ns  # A stamp may be zero.
        return is_new and self.camera_name in (None, camera_name)


class DetectedFrames:
    """Keeps each camera's last few detected frames, and the requests for a frame to come.

    One thread calls `add` with every result, and any others may call `first_after`.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[str, list[Result]] = defaultdict(list)
        self._waiting: dict[Future[Result], _Request] = {}
        self._refusal = ""

    def is_awaited(self, camera_name: str, stamp_ns: int) -> bool:
        """Return whether a request waits for such a frame, which should therefore be detected."""
        with self._lock:
            return any(each.accepts(camera_name, stamp_ns) for each in self._waiting.values())

    def add(self, result: Result) -> None:
        """Take a camera's next result, and answer the requests that it satisfies."""
        name, stamp = result.frame.camera_name, _stamp_of(result)
        with self._lock:
            kept = self._kept[name]
            if result.is_propagated:
                del kept[:-1]  # In a stream, newer frames serve as well as these.
                return
            result = dataclasses.replace(result, proposals=result.objects, views=[], retired=[])
            # If the clock was set back, the frames before that would seem to be newer.
            kept[:] = [each for each in kept if _stamp_of(each) < stamp] + [result]
            del kept[: -max(MOST_PIXELS // result.labels.size, 1)]
            for answer, request in [*self._waiting.items()]:
                if request.accepts(name, stamp):
                    del self._waiting[answer]
                    answer.set_result(result)

    def first_after(self, stamp_ns: int, camera_name: str | None, timeout: float) -> Result:
        """Return the first detected frame with a later stamp, of one camera or of any.

        A stamp of 0 asks for the latest frame. Raises InputError after `timeout` seconds.
        """
        if not 0 <= timeout <= LONGEST_TIMEOUT:
            raise InputError(f"The timeout is {timeout:g}. Give 0 to {LONGEST_TIMEOUT} seconds.")
        request, answer = _Request(stamp_ns, camera_name), Future[Result]()
        with self._lock:
            if self._refusal:
                raise InputError(self._refusal)
            kept = self._kept_of(camera_name)
            if newer := [e for e in kept if request.accepts(e.frame.camera_name, _stamp_of(e))]:
                return (min if stamp_ns else max)(newer, key=_stamp_of)
            if len(self._waiting) >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} requests are waiting for a frame. Ask later.")
            self._waiting[answer] = request
        wait([answer], timeout)
        with self._lock:
            if self._waiting.pop(answer, None):
                latest = max(map(_stamp_of, self._kept_of(camera_name)), default=None)
                raise _too_late(stamp_ns, latest, timeout)
        return answer.result()

    def clear(self) -> None:
        """Forget the kept frames, as when their ids or their workspace no longer hold."""
        with self._lock:
            self._kept.clear()

    def refuse(self, reason: str) -> None:
        """Fail all waiting and later requests with that reason, until it is set to be empty."""
        with self._lock:
            self._refusal = reason
            while reason and self._waiting:
                self._waiting.popitem()[0].set_exception(InputError(reason))

    def _kept_of(self, camera_name: str | None) -> list[Result]:
        cameras = (kept for name, kept in self._kept.items() if camera_name in (None, name))
        return [result for kept in cameras for result in kept]


def _stamp_of(result: Result) -> int:
    return result.frame.stamp_ns or 0


def _too_late(stamp_ns: int, latest_ns: int | None, timeout: float) -> InputError:
    latest = "" if latest_ns is None else f" The latest is of {latest_ns / 1e9:.3f} s."
    return InputError(
        f"No frame newer than {stamp_ns / 1e9:.3f} s has been detected within {timeout:g} s."
        f"{latest} Trigger the camera, give a stamp of its clock, or wait longer."
    )
