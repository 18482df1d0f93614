"""One run of discovery with all that it publishes and saves. Use it from one thread."""

import contextlib
import uuid
from pathlib import Path
from typing import Any

from sal_ros.config import Config
from sal_ros.discovery import Discovery
from sal_ros.frame import Frame
from sal_ros.io.messages.tf import frame_name
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.mapping.candidate import Candidate
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.archive import Archive
from sal_ros.nodes.output.publishers import CandidateOutputs, FrameOutputs
from sal_ros.nodes.runtime.spinning import await_delivery
from sal_ros.result import Result

NOTABLE_CORRECTION = 0.05  # metres


class Run:
    def __init__(self, node: Any, config: Config, parameters: DiscoveryParameters) -> None:
        self.id = str(uuid.uuid4())
        self.discovery = Discovery(
            _as_saved(config, parameters),
            workspace=parameters.workspace,
            workspace_frame=frame_name(parameters.world_frame),
        )
        self.anchor = Anchor()
        self.archive: Archive | None = None
        self.pose_source, self._is_live = "none", parameters.subscribe
        self.corrections, self._is_paused = 0, True
        self._logger, self._problems = node.get_logger(), node.problems
        self._frame_outputs = FrameOutputs(node, self.id)
        self._candidate_outputs = CandidateOutputs(node, self.id, self.discovery.candidates)

    def save_under(self, root: Path, input: str) -> None:
        about = {"input": input, "run_id": self.id}
        self.archive = self.archive or Archive(
            root, self.discovery, about, self._problems, self._is_live
        )

    def configure(self, config: Config, parameters: DiscoveryParameters) -> None:
        self.discovery.configure(_as_saved(config, parameters))
        if parameters.workspace != self.discovery.workspace:
            self._checkpoint()  # What was found in the old one stays on record.
            self.discovery.workspace = parameters.workspace
            self._frame_outputs.drop_views()
            self._candidate_outputs.mark_stale()

    def process(self, frame: Frame, restarts: bool, source_name: str | None = None) -> Result:
        if restarts:
            self._logger.info("Time has jumped back, so tracking starts anew.")
            self._checkpoint()
            self._forget()
        result = self.discovery.process(frame)
        for warning in result.warnings:
            self._problems.warn(warning)
        world_before, self.anchor = self.anchor.tracked_in, self.anchor.after(result)
        self.pose_source = (
            "tf" if result.is_pose_given else "none" if result.pose is None else "estimated"
        )
        if result.correction > NOTABLE_CORRECTION and result.world_frame == world_before:
            self.corrections += 1
            self._logger.info(
                f"The camera's path was off by {result.correction:.2f} m. The map follows."
            )
        self._is_paused = False
        self._frame_outputs.publish(result)
        self._candidate_outputs.mark_stale()
        if self.archive:
            self.archive.add(result, source_name)
        return result

    def pause(self) -> None:
        """No frames are coming, so nothing is visible."""
        if not self._is_paused:
            self._is_paused = True
            self.discovery.pause()
            self._candidate_outputs.mark_stale()

    def refresh(self, is_last: bool = False) -> None:
        self._frame_outputs.send_views()
        self._candidate_outputs.refresh(self.anchor, is_last)

    def snapshot(self) -> tuple[list[Candidate], Anchor]:
        """It is quick, and any thread may read it afterwards."""
        return self.discovery.candidates(), self.anchor

    def reset(self) -> None:
        self._checkpoint()
        self._forget()
        self.refresh(is_last=True)

    def end(self, finished: bool, notes: dict[str, Any]) -> None:
        if self.archive:
            with contextlib.closing(self.archive):
                if folder := self.archive.save(finished, **notes).result():
                    self._logger.info(f"Saved the result in {folder}.")
        await_delivery(self._frame_outputs.publishers + self._candidate_outputs.publishers)

    def _checkpoint(self) -> None:
        if self.archive:
            self.archive.checkpoint()

    def _forget(self) -> None:
        self.discovery.reset()
        self._frame_outputs.drop_views()
        self.anchor = Anchor(self.anchor.stamp_ns, self.anchor.frame_id)
        self._candidate_outputs.mark_stale()


def _as_saved(config: Config, parameters: DiscoveryParameters) -> Config:
    """A label image for each of a camera's frames would soon fill a robot's disk."""
    return config if parameters.save_labels else config.updated({"output.labels_every": 0})
