"""Chooses the keyframes that the networks see, and warps their prediction to the later frames."""

from concurrent.futures import Future
from typing import NamedTuple

import cv2
import numpy as np

from sal_ros.data.frame import Frame
from sal_ros.data.network_prediction import NetworkPrediction
from sal_ros.data.stamps import Moment
from sal_ros.geometry.optical_flow import Flow, FlowImage
from sal_ros.networks.worker import Networks

MOST_PIXELS = 640 * 480  # of a keyframe; the networks work with fewer


class KeyframeRules(NamedTuple):
    """A keyframe is due when enough of the image is new. The older the last, the less is enough."""

    ages: tuple[float, ...] = (0.1, 0.5, 1.2, 5.0)  # seconds
    new_shares: tuple[float, ...] = (0.45, 0.25, 0.1, -0.01)
    most_saved: float = 4.0  # keyframes of the allowed rate that a quiet time may leave unused
    # The share of the rate for a fast depth camera, whose flow carries a prediction well.
    fast_share: float = 0.4
    oldest: float = 15.0  # seconds for which a prediction holds if no other comes


KEYFRAMES = KeyframeRules()


class _Keyframe(NamedTuple):
    prediction: "Future[NetworkPrediction]"
    time: float
    flow: Flow  # from it to the latest frame

    def after(self, step: Flow | None) -> "_Keyframe | None":
        return self._replace(flow=self.flow.then(step)) if step and step.is_sound else None


class PredictionScheduler:
    """Keeps the networks' latest prediction for one camera, and asks for the next when due."""

    def __init__(self) -> None:
        self._asked: _Keyframe | None = None
        self._answered: _Keyframe | None = None
        self._allowance = KEYFRAMES.most_saved

    def follow(self, step: Flow | None) -> None:
        """Move on to the next frame, given the optical flow from the previous one, if known."""
        self._asked = self._asked and self._asked.after(step)
        self._answered = self._answered and self._answered.after(step)

    def predict(
        self,
        networks: Networks,
        frame: Frame,
        flow_image: FlowImage,
        now: Moment,
        rate: float,
        has_time: bool,
    ) -> NetworkPrediction | None:
        """Return the latest prediction, warped to this frame, which may become a keyframe.

        Only live does the result depend on timing. Otherwise a keyframe waits for its prediction.
        """
        rate *= 1 if has_time or frame.depth is None else KEYFRAMES.fast_share
        self._allowance = min(self._allowance + rate * now.step, KEYFRAMES.most_saved)
        self._collect()
        if not self._asked and self._is_due(now) and (networks.is_free or not networks.is_live):
            self._allowance -= 1
            color, has_depth = _shrunk(frame.color), frame.depth is not None
            is_fine = has_time and not has_depth  # With depth, it mostly adds parts.
            answer = networks.ask(color, flow_image.shape, has_depth, is_fine)
            self._asked = _Keyframe(answer, now.time, Flow.still(flow_image, flow_image))
            self._collect()
        known = self._answered
        if not known or now.time - known.time > KEYFRAMES.oldest:
            return None
        return known.prediction.result().warped(known.flow)

    def _is_due(self, now: Moment) -> bool:
        if self._allowance < 1 or not (known := self._answered):
            return self._allowance >= 1
        needed = np.interp(now.time - known.time, KEYFRAMES.ages, KEYFRAMES.new_shares)
        return bool(known.flow.new_share > needed)

    def _collect(self) -> None:
        if self._asked and self._asked.prediction.done():
            asked, self._asked = self._asked, None
            if not asked.prediction.exception():
                self._answered = asked


def _shrunk(color: np.ndarray) -> np.ndarray:
    zoom = min(np.sqrt(MOST_PIXELS / color[..., 0].size), 1)
    return cv2.resize(color, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
