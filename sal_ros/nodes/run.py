"""One run of discovery in a node, with all that it publishes and saves."""

import contextlib
import json
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from sal_ros.config import Config
from sal_ros.data.candidate import Candidate, State, View
from sal_ros.data.frame import Frame
from sal_ros.data.result import Result
from sal_ros.discovery import Discovery
from sal_ros.errors import DamagedFrameError, InputError
from sal_ros.io.messages.tf import frame_name
from sal_ros.io.node_parameters import DiscoveryParameters
from sal_ros.io.results.entries import read_view
from sal_ros.io.results.map_loading import load_map
from sal_ros.mapping.patrol.rounds import Round
from sal_ros.nodes.output.anchor import Anchor
from sal_ros.nodes.output.archive import Archive
from sal_ros.nodes.output.detections import Detections
from sal_ros.nodes.output.publishers import CandidateOutputs, FrameOutputs
from sal_ros.nodes.output.views import ViewOutput
from sal_ros.nodes.runtime.optional_messages import install_hint, vision_msgs
from sal_ros.nodes.runtime.spinning import await_delivery
from sal_ros.state.detected_frames import DetectedFrames
from sal_ros.state.saved_map import SavedMap

NOTABLE_CORRECTION = 0.05  # metres

T = TypeVar("T")


class Run:
    """A node's `Discovery` with its publishers and its archive. Use it from one thread."""

    def __init__(self, node: Any, config: Config, parameters: DiscoveryParameters) -> None:
        self.id, self._world = str(uuid.uuid4()), frame_name(parameters.world_frame)
        self.discovery = discovery = Discovery(
            _as_saved(config, parameters),
            workspace=parameters.workspace,
            workspace_frame=self._world,
            live=parameters.subscribe,
            keep_stored_views=False,  # Stored views are read back from the archive.
        )
        self.anchor = Anchor()
        self.detected = DetectedFrames()
        self.archive: Archive | None = None
        self.corrections, self._has_round_begun = 0, False
        self.pose_sources = dict.fromkeys(node.cameras, "none")
        # The latest result of each camera that has not stopped.
        self._latest: dict[str, Result | None] = {}
        # The world frame of each camera's last result, however old that is.
        self._worlds: dict[str, str | None] = {}
        self._node, self._parameters, self._logger = node, parameters, node.get_logger()
        if not vision_msgs:
            self._logger.warning(f"No detections are published. {install_hint('vision_msgs')}")
        detections = Detections(discovery.label_of, self._world * parameters.detections_in_world)
        self._frame_outputs = {
            name: FrameOutputs(node, self.id, name, detections) for name in node.cameras
        }
        self._views = ViewOutput(node, self.id, discovery.candidates, self.views_of)
        self._candidate_outputs = CandidateOutputs(node, self.id, discovery, parameters)

    def continue_from(self, saved: SavedMap) -> None:
        """Replace the map with one that an earlier run has saved."""
        self.discovery.reset(saved)
        if self._world:
            self.anchor = Anchor(0, self._world, self._world)
        self._candidate_outputs.mark_stale()

    def save_under(self, root: Path, input: str) -> None:
        """Start saving into a new folder in `root`. `input` names the source in `run.json`."""
        about: dict[str, Any] = {
            "input": input,
            "run_id": self.id,
            "node": self._node.get_fully_qualified_name(),
        }
        self.archive = self.archive or Archive(
            root, self.discovery, about, self._node.problems, self._parameters.subscribe
        )

    def configure(self, config: Config, parameters: DiscoveryParameters) -> None:
        """Apply changed settings and a changed workspace."""
        self.discovery.configure(_as_saved(config, parameters))
        if parameters.workspace != self.discovery.workspace:
            self._checkpoint()  # What was found in the old workspace stays on record.
            self.discovery.workspace = parameters.workspace
            self.detected.clear()
            self._views.skip_all()
            self._candidate_outputs.mark_stale()

    def release(self, camera_name: str) -> None:
        """Let go of a camera's latest result, so that its next frame can reuse the memory."""
        if camera_name in self._latest:
            self._latest[camera_name] = None

    def process(self, frame: Frame, restarts: bool, hurry: bool, source_name: str | None) -> Result:
        """Run discovery on a frame, publish its per-frame outputs and views, and archive it."""
        name = frame.camera_name
        if restarts:
            self._restart(name)
        self._views.serve_new_subscribers()
        is_awaited = self.detected.is_awaited(name, frame.stamp_ns or 0)
        result = self.discovery.process(frame, hurry, detect=is_awaited)
        self.detected.add(result)
        self._has_round_begun = True
        self._latest[name], self.anchor = result, self.anchor.after(result)
        self.pose_sources[name] = (
            "tf" if result.is_pose_given else "none" if result.pose is None else "estimated"
        )
        is_same_world = self._worlds.get(name) == result.world_frame
        self._worlds[name] = result.world_frame
        if result.correction > NOTABLE_CORRECTION and is_same_world:
            self.corrections += 1
            self._logger.info(
                f"The camera's path was off by {result.correction:.2f} m. The map follows."
            )
        self._frame_outputs[name].publish(result)
        self._views.skip(result.withdrawn)
        self._views.publish(result.views)
        self._candidate_outputs.mark_stale()
        if self.archive:
            self.archive.add(result, source_name)
        return result

    def pause(self, camera_name: str) -> None:
        """Note that a camera's frames have stopped, so that it no longer sees any candidate."""
        if camera_name in self._latest:
            del self._latest[camera_name]
            self.discovery.pause(camera_name)
            self._candidate_outputs.mark_stale()

    def refresh(self, is_last: bool = False) -> None:
        """Publish missed views and changed candidates, and write a checkpoint if one is due."""
        self._views.serve_new_subscribers()
        self._views.catch_up()
        self._candidate_outputs.refresh(self.anchor, is_last)
        if self.archive:
            self.archive.checkpoint_if_due()

    def label(self, id: int, text: str, score: float) -> None:
        """Set a candidate's label, or remove it if `text` is empty."""
        id = self.discovery.candidate(id).id
        self.discovery.label(id, text, score)
        self._views.skip([id] if text else [])
        self._note_edit()

    def suggest_label(self, id: int, text: str, score: float) -> None:
        """Suggest a label for a candidate, or raise InputError if it has been given one."""
        if not self.discovery.suggest_label(self.discovery.candidate(id).id, text, score):
            raise InputError(f"The label of candidate {id} was given or cleared. Use set_label.")
        self._note_edit()

    def hold(self, id: int, is_held: bool) -> None:
        """Mark a candidate as held or as released."""
        self.discovery.hold(id, is_held)
        self._note_edit()

    def forget(self, id: int) -> None:
        """Remove a candidate from the map and from the result folder."""
        merged = self.discovery.candidate(id).merged
        id = self.discovery.forget(id)
        self._views.skip([id])
        if self.archive:
            self.archive.unlist([id, *merged])  # A user's merge has an entry for each part.
        self._note_edit()

    def edit(self, change: Callable[..., T], *arguments: Any) -> T:
        """Call a method of `discovery` that changes the map, and have that published and saved."""
        outcome = change(*arguments)
        self._note_edit()
        return outcome

    @property
    def changes(self) -> int:
        """A number that grows whenever the map may have changed."""
        return self._candidate_outputs.changes

    def stored_entry(self, id: int) -> tuple[Path, str] | None:
        """Return a result folder with a candidate's views, and its JSON entry, on any thread."""
        origin = self.discovery.origin
        earlier = (origin.folder, origin.entries[id]) if origin and id in origin.entries else None
        return (self.archive and self.archive.entry_of(id)) or earlier

    def views_of(self, candidate: Candidate) -> tuple[View, ...]:
        """Return a candidate's views, from a result folder if it is stored, on any thread."""
        if not candidate.views and (stored := self.stored_entry(id := candidate.id)):
            folder, entry = stored
            with contextlib.suppress(DamagedFrameError):
                return tuple(read_view(folder, id, each) for each in json.loads(entry)["views"])
        return candidate.views

    def sighting_of(self, id: int) -> tuple[Candidate, Result, int]:
        """Return a visible candidate, the latest result that shows most of it, and its id there."""
        candidate = self.discovery.candidate(id)
        sightings = [
            (int(found.roi_mask.sum()), result, found.id)
            for result in filter(None, self._latest.values())
            for found in result.objects
            if found.id in (candidate.id, *candidate.merged)
        ]
        if candidate.state is not State.VISIBLE or not sightings:
            raise InputError(f"No camera sees the candidate {id} now. Look at it, and ask again.")
        return candidate, *max(sightings, key=lambda each: each[0])[1:]

    def reset(self) -> None:
        """Write a checkpoint, clear the map and publish the empty list of candidates."""
        self._checkpoint()
        self._forget_all()
        self.refresh(is_last=True)

    def end_round(self) -> tuple[Round, Path | None]:
        """Save the round, and begin the next from its map. Return it with its result folder.

        If saving fails, the round goes on.
        """
        if not self._has_round_begun:
            raise InputError(
                "This round has had no frame yet. If some were sent, see /diagnostics."
            )
        archive, saved = self.archive, None
        if folder := archive.save(True, is_last=True).result() if archive else None:
            saved = load_map(folder)  # As after a restart, stored candidates' views stay there.
        self._candidate_outputs.end_round(self.anchor)
        ended = self.discovery.end_round(saved)
        self._has_round_begun = False
        self._latest.clear()
        self._candidate_outputs.mark_stale()
        self._logger.info(f"The round has ended. {ended}")
        if archive:
            self.archive = archive.successor()
            archive.close()
        return ended, folder

    def end(self, finished: bool, notes: dict[str, Any]) -> None:
        """Publish the last changes, save the result, and wait for the messages to arrive."""
        self._candidate_outputs.end(self.anchor)
        if self.archive:
            with contextlib.closing(self.archive):
                if folder := self.archive.save(finished, is_last=True, **notes).result():
                    self._logger.info(f"Saved the result in {folder}.")
        of_frames = [each for camera in self._frame_outputs.values() for each in camera.publishers]
        await_delivery([self._views.publisher, *of_frames, *self._candidate_outputs.publishers])

    def _restart(self, camera_name: str) -> None:
        if camera_name or self._parameters.map:
            self._logger.info("Time has jumped back. The map is kept.")
            self.discovery.restart(camera_name)
        else:
            self._logger.info("Time has jumped back, so tracking starts anew.")
            self._checkpoint()
            self._forget_all()

    def _note_edit(self) -> None:
        self._candidate_outputs.mark_stale()
        if self.archive:
            self.archive.note_change()

    def _checkpoint(self) -> None:
        if self.archive:
            self.archive.checkpoint()

    def _forget_all(self) -> None:
        self.discovery.reset()
        self._latest.clear()
        self.detected.clear()
        self._views.skip_all()
        self.anchor = Anchor(self.anchor.stamp_ns, self.anchor.frame_id)
        self._candidate_outputs.mark_stale()


def _as_saved(config: Config, parameters: DiscoveryParameters) -> Config:
    """Turn label images off unless `save_labels` is set, as they would fill a robot's disk."""
    return config if parameters.save_labels else config.updated({"output.labels_every": 0})
